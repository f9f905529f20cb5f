#include "preload/runtime/v8/frame_chain.h"

#include "preload/stack/modules.h"
#include "preload/stack/registers.h"

enum {
    SEARCH_LIMIT = 16,
    SEARCHED_BYTES = 64 * 1024, /* of the isolate */

    /* What a frame through which native code called JavaScript has in place of a context. */
    ENTRY_FRAME = 2,
    CONSTRUCT_ENTRY_FRAME = 4,

/* Where such a frame keeps the exit frame before it, which is 0 at the root. */
#ifdef __x86_64__
    ENTRY_OUTER_EXIT = -64,
#else
    ENTRY_OUTER_EXIT = -24,
#endif
};

bool frame_chain_walk(const struct frame_chain *chain, struct reader *reader, struct stack *stack)
{
    if (!chain->exit_frame)
        return false;
    struct window builtins = module_numbered(chain->module)->code;
    uintptr_t pointer = *chain->exit_frame, address = builtins.start;
    for (uintptr_t inner = (uintptr_t)&pointer; pointer > inner;) {
        if (!stack_push(stack, frame_of(window_holds(builtins, address) ? chain->module : NO_MODULE,
                                        address)))
            return true;
        stack->guesses[stack->guess_count++] = (struct guess){stack->depth - 1, inner = pointer};
        uintptr_t kind = read_word(reader, inner + FRAME_CONTEXT);
        if (kind == ENTRY_FRAME || kind == CONSTRUCT_ENTRY_FRAME) {
            address = builtins.start;
            if (!(pointer = read_word(reader, inner + ENTRY_OUTER_EXIT)))
                return true;
        } else {
            /* Naming reads the function, which is seldom in the cache. */
            __builtin_prefetch((char *)read_word(reader, inner + FRAME_FUNCTION) +
                               offsets.function_shared);
            address = without_signature(read_word(reader, inner + WORD_SIZE));
            pointer = read_word(reader, inner);
        }
    }
    stack->depth = stack->guess_count = 0;
    return false;
}

static bool agrees(const struct frame_chain *chain, struct reader *reader,
                   const struct stack *unwound)
{
    struct stack *walked = stack_borrow(HEAP_JS);
    if (!walked)
        return false;
    bool is_same =
        frame_chain_walk(chain, reader, walked) && walked->guess_count == unwound->guess_count;
    for (size_t i = 0; is_same && i < walked->guess_count; i++)
        is_same = walked->guesses[i].frame_pointer == unwound->guesses[i].frame_pointer;
    stack_return(walked);
    return is_same;
}

void frame_chain_find(struct frame_chain *chain, struct reader *reader, struct v8_isolate *isolate,
                      const struct stack *unwound)
{
    if (chain->exit_frame || unwound->guess_count == 0 || chain->searches == SEARCH_LIMIT)
        return;
    chain->searches++;
    chain->module = module_holding((uintptr_t)v8.version);
    for (uintptr_t at = (uintptr_t)isolate; at < (uintptr_t)isolate + SEARCHED_BYTES;
         at += WORD_SIZE) {
        chain->exit_frame = (const uintptr_t *)at;
        if (read_word(reader, at) == unwound->guesses[0].frame_pointer &&
            agrees(chain, reader, unwound))
            return;
    }
    chain->exit_frame = NULL;
}
