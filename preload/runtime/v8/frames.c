/* Whichever tier runs a function, its frame holds the context and then the function, just below
 * the frame pointer. */
#include "preload/runtime/v8/frames.h"

enum { NO_CALLEE = STACK_DEPTH_LIMIT };

struct walk {
    struct namer *namer;
    struct stack *named;
    struct room *room;      /* of size 0 for native memory */
    struct function callee; /* the last function with a file, and its place in `named` */
    size_t callee_at;
    bool has_programs;
};

static bool is_written_inside(const struct function *inner, const struct function *outer)
{
    return inner->script == outer->script && inner->start > outer->start &&
           inner->end <= outer->end;
}

/* A nameless callee becomes a callback once its caller proves to be the function around it. */
static void push_function(struct walk *walk, const struct function *function)
{
    /* A compiler may have made two of an async function, one inside the other. */
    if (function->naming.frame == walk->callee.naming.frame &&
        is_written_inside(&walk->callee, function))
        return;
    if (!stack_push(walk->named, function->naming.frame) || !function->naming.has_file)
        return;
    if (walk->callee_at != NO_CALLEE && walk->callee.naming.as_callback &&
        function->naming.has_name && is_written_inside(&walk->callee, function))
        walk->named->frames[walk->callee_at] = walk->callee.naming.as_callback;
    walk->has_programs |= function->naming.is_programs;
    walk->callee = *function;
    walk->callee_at = walk->named->depth - 1;
}

static void push_inlined(struct walk *walk, struct point point, tagged outer)
{
    struct namer *namer = walk->namer;
    const struct call_site *site = call_site_at(&namer->reader, &namer->sites, point, outer);
    for (size_t i = 0; site && i < INLINING_LIMIT && site->inlined[i]; i++) {
        struct function function;
        if (function_describe(&namer->reader, &namer->functions, site->inlined[i], &function))
            push_function(walk, &function);
    }
}

/* A closure is often new, and its page would need a probe. So optimized code is asked first. */
static tagged function_of_frame(struct namer *namer, frame_t frame, uintptr_t pointer)
{
    struct reader *reader = &namer->reader;
    if (!is_object(read_word(reader, pointer + FRAME_CONTEXT)))
        return 0;
    const struct call_site *site = frame_module(frame) == NO_MODULE
                                       ? call_site_known(&namer->sites, frame_address(frame) - 1)
                                       : NULL;
    if (site && site->outer)
        return site->outer;
    return read_field(reader, read_word(reader, pointer + FRAME_FUNCTION), offsets.function_shared);
}

/* Returns false if the frame is not a JavaScript function's. */
static bool push_frame(struct walk *walk, frame_t frame, uintptr_t pointer, bool allocates)
{
    struct reader *reader = &walk->namer->reader;
    tagged shared = function_of_frame(walk->namer, frame, pointer);
    struct function function;
    if (!is_object(shared) ||
        !function_describe(reader, &walk->namer->functions, shared, &function))
        return false;
    if (function.script && frame_module(frame) == NO_MODULE) {
        struct point point = {.address = frame_address(frame) - 1};
        if (allocates)
            point = (struct point){slow_path_origin(reader, frame_address(frame), walk->room),
                                   walk->room->size};
        push_inlined(walk, point, shared);
        if (allocates)
            walk->room->inlined_frames = walk->named->depth;
    }
    push_function(walk, &function);
    return true;
}

/* It calls the runtime with the size and some flags as the arguments. The first frame is the one
 * through which it called. */
bool code_asks_for_room(struct reader *reader, const struct stack *stack, size_t size)
{
    if (stack->guess_count == 0)
        return false;
    tagged argument =
        read_word(reader, stack->guesses[0].frame_pointer + FRAME_ARGUMENTS + WORD_SIZE);
    return !is_object(argument) && (size_t)integer_of(argument) == size;
}

bool frames_name(struct namer *namer, struct stack *stack, struct room *room)
{
    struct walk walk = {namer, stack_borrow(stack->heap), room, .callee_at = NO_CALLEE};
    if (!walk.named) {
        frames_drop_generated(stack);
        return false;
    }
    const struct guess *guess = stack->guesses, *end = guess + stack->guess_count;
    for (size_t i = 0; i < stack->depth; i++) {
        frame_t frame = stack->frames[i];
        bool is_named = false;
        if (guess < end && guess->frame == i) {
            bool allocates = room->is_for_code && guess == stack->guesses + 1;
            is_named = push_frame(&walk, frame, guess++->frame_pointer, allocates);
        }
        if (!is_named && stack->heap != HEAP_JS && frame_module(frame) != NO_MODULE)
            stack_push(walk.named, frame);
    }
    stack->flags |= walk.named->flags;
    stack->depth = walk.named->depth;
    stack->guess_count = 0;
    memcpy(stack->frames, walk.named->frames, stack->depth * sizeof *stack->frames);
    stack_return(walk.named);
    return walk.has_programs;
}

void frames_drop_generated(struct stack *stack)
{
    size_t kept = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        if (frame_module(stack->frames[i]) != NO_MODULE)
            stack->frames[kept++] = stack->frames[i];
    }
    stack->depth = kept;
    stack->guess_count = 0;
}

void namer_before_collection(struct namer *namer, bool is_full)
{
    namer->reader = (struct reader){0};
    if (is_full) {
        functions_moved(&namer->functions);
        call_sites_clear(&namer->sites);
    }
}

void namer_clear(struct namer *namer)
{
    namer_before_collection(namer, true);
    functions_clear(&namer->functions);
}
