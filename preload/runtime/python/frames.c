/* Each native frame of the evaluator runs a group of Python frames, and the two chains are in the
 * same order:
 *
 *   native   malloc < array_new < EVALUATOR < list_sort < EVALUATOR < main
 *   Python                        (key)                   (rank < handle < module)
 */
#include "preload/runtime/python/frames.h"

#include "format/utf8.h"
#include "preload/base/hash.h"
#include "preload/record/recorder.h"
#include "preload/runtime/frame_cache.h"
#include "preload/runtime/python/interpreter.h"
#include "preload/stack/modules.h"

/* Offsets and bits that every version shares. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16, /* a string's length too */
    BYTES_DATA = 32,
    STRING_HASH = 24, /* -1 until Python has needed it */
    STRING_STATE = 32,
    STATE_WIDTH_SHIFT = 2,
    STATE_COMPACT = 1 << 5,
    STATE_ASCII = 1 << 6,
    REFERENCE_TAGS = 3,
    INSTRUCTION_SIZE = 2,
};

enum { NAME_LIMIT = 256, FILE_LIMIT = 1024, HASHED_LINE_BYTES = 32 };

static struct frame_cache cache;

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

static const char *pointer_at(const char *object, size_t offset)
{
    return FIELD(const char *, object, offset);
}

struct characters {
    const char *start;
    size_t count, width;
};

/* An instance of a subclass of str is not compact, and is taken for empty. */
static struct characters characters_of(const char *string)
{
    unsigned state = FIELD(uint8_t, string, STRING_STATE);
    if (!(state & STATE_COMPACT))
        return (struct characters){string, 0, 1};
    return (struct characters){
        string + (state & STATE_ASCII ? python.layout->ascii_text : python.layout->other_text),
        FIELD(size_t, string, OBJECT_SIZE), state >> STATE_WIDTH_SHIFT & 7};
}

static void spell(struct characters text, char *out, size_t size)
{
    const char *end = out + size - LONGEST_CHARACTER;
    for (size_t i = 0; i < text.count && out < end; i++) {
        unsigned character = text.width == 1   ? FIELD(uint8_t, text.start, i)
                             : text.width == 2 ? FIELD(uint16_t, text.start, 2 * i)
                                               : FIELD(uint32_t, text.start, 4 * i);
        /* Python keeps a byte of a path that is not UTF-8 as a lone surrogate. */
        if (is_surrogate(character))
            *out++ = (char)character;
        else
            out += put_utf8(out, character);
    }
    *out = '\0';
}

static NOINLINE frame_t learn(const char *code, int offset)
{
    char function[NAME_LIMIT], file[FILE_LIMIT];
    spell(characters_of(pointer_at(code, python.layout->code_name)), function, sizeof function);
    spell(characters_of(pointer_at(code, python.layout->code_file)), file, sizeof file);
    int line = python.line_at(code, offset);
    return recorder_named_frame(&(struct frame_name){
        .function = function, .file = file, .line = GREATER(line, 0), .language = LANGUAGE_PYTHON});
}

static uint64_t hash_add_string(uint64_t hash, const char *string)
{
    uint64_t known = FIELD(uint64_t, string, STRING_HASH);
    if (known != UINT64_MAX)
        return hash_add(hash, known);
    struct characters text = characters_of(string);
    return hash_add_bytes(hash, text.start, text.count * text.width);
}

/* By what the code says, since another may take a freed one's address. */
static uint64_t hash_of_place(const char *code, int offset)
{
    const char *lines = pointer_at(code, python.layout->code_lines);
    size_t lines_size = FIELD(size_t, lines, OBJECT_SIZE);
    uint64_t first_line = FIELD(uint32_t, code, python.layout->code_first_line);
    uint64_t hash = hash_add(hash_add(0, first_line << 32 | (uint32_t)offset), lines_size);
    hash = hash_add_bytes(hash, lines + BYTES_DATA, LESSER(lines_size, HASHED_LINE_BYTES));
    hash = hash_add_string(hash, pointer_at(code, python.layout->code_name));
    return hash_add_string(hash, pointer_at(code, python.layout->code_file));
}

/* Of the running instruction, in bytes. -1 is before the first. */
static int offset_in(const char *frame, const char *code)
{
    const struct python_layout *layout = python.layout;
    if (layout->code_instructions == 0)
        return GREATER(FIELD(int, frame, layout->frame_position) * INSTRUCTION_SIZE, -1);
    size_t offset = pointer_at(frame, layout->frame_position) - (code + layout->code_instructions);
    return offset < FIELD(size_t, code, OBJECT_SIZE) * INSTRUCTION_SIZE ? (int)offset : -1;
}

static void push_frame(struct stack *stack, const char *frame)
{
    const struct python_layout *layout = python.layout;
    const char *code =
        (const char *)(FIELD(uintptr_t, frame, layout->frame_code) & ~REFERENCE_TAGS);
    /* The interpreter's own shim around __init__ has that name for a file. */
    if (!code || pointer_at(code, OBJECT_TYPE) != python.code_type ||
        pointer_at(code, layout->code_name) == pointer_at(code, layout->code_file))
        return;
    int offset = offset_in(frame, code);
    uint64_t hash = hash_of_place(code, offset);
    frame_t named = frame_cache_find(&cache, hash);
    if (unlikely(!named))
        frame_cache_add(&cache, hash, named = learn(code, offset));
    stack_push(stack, named);
}

static bool ends_group(const char *frame)
{
    unsigned mark = FIELD(uint8_t, frame, python.layout->frame_mark);
    return python.layout->entry == EVERY_FRAME ||
           mark >= (python.layout->entry == FLAGGED_FRAME ? 1 : FIRST_ENTRY_OWNER);
}

/* Returns the first frame of the next group. */
static const char *push_group(struct stack *stack, const char *frame)
{
    for (bool is_last = false; frame && !is_last && stack->depth < STACK_DEPTH_LIMIT;
         frame = pointer_at(frame, python.layout->frame_previous)) {
        is_last = ends_group(frame);
        if (!is_last || python.layout->entry != EXTRA_FRAME)
            push_frame(stack, frame);
    }
    return frame;
}

/* Counts no further than a stack can hold. */
static size_t count_groups(const char *frame)
{
    size_t groups = 0;
    for (size_t seen = 0; frame && seen < STACK_DEPTH_LIMIT; seen++) {
        groups += ends_group(frame);
        frame = pointer_at(frame, python.layout->frame_previous);
    }
    return groups;
}

/* During finalization another thread may free this one's state. With subinterpreters a thread has
 * several, and whoever makes an object holds the GIL. */
static const char *innermost_frame(enum heap heap)
{
    const char *thread = python.is_finalizing() ? NULL
                         : heap == HEAP_PYTHON  ? python.running_thread()
                                                : python.this_thread();
    const char *frame = thread ? pointer_at(thread, python.layout->thread_frame) : NULL;
    return frame && python.layout->cframe_frame != DIRECT
               ? pointer_at(frame, python.layout->cframe_frame)
               : frame;
}

static bool is_interpreters(frame_t frame)
{
    return frame_module(frame) == python.module;
}

static bool is_evaluators(frame_t frame)
{
    return is_interpreters(frame) &&
           frame_address(frame) - 1 - python.evaluator < python.evaluator_size;
}

/* Those of the interpreter are kept only where they lead to the allocation itself. */
static const char *interleave(struct stack *mixed, const struct stack *native, const char *frame)
{
    bool is_past_leaf = false;
    for (size_t i = 0; i < native->depth; i++) {
        if (is_evaluators(native->frames[i])) {
            frame = push_group(mixed, frame);
            is_past_leaf = true;
        } else if (!is_past_leaf || !python.is_own_image || !is_interpreters(native->frames[i])) {
            stack_push(mixed, native->frames[i]);
        }
    }
    return frame;
}

bool python_amend_stack(struct stack *stack)
{
    if (__atomic_load_n(&python.module, __ATOMIC_ACQUIRE) == NO_MODULE || stack->in_signal_handler)
        return false;
    size_t evaluators = 0, leaf_depth = stack->depth;
    for (size_t i = stack->depth; i-- > 0;) {
        evaluators += is_evaluators(stack->frames[i]);
        leaf_depth = is_interpreters(stack->frames[i]) ? i : leaf_depth;
    }
    bool is_cut = stack->flags & STACK_CUT, has_interpreter = leaf_depth < stack->depth;
    /* One that is neither on the stack nor permanent may be gone. */
    const char *frame = has_interpreter || (is_cut && module_numbered(python.module)->permanent)
                            ? innermost_frame(stack->heap)
                            : NULL;
    struct stack *mixed = frame ? stack_borrow(stack->heap) : NULL;
    if (!mixed)
        return has_interpreter;

    /* A compiler moves the evaluator's rare paths out of it, and then the chains do not pair up. */
    if (!is_cut && evaluators < count_groups(frame))
        stack->depth = leaf_depth;
    frame = interleave(mixed, stack, frame);
    while (frame && mixed->depth < STACK_DEPTH_LIMIT)
        frame = push_group(mixed, frame);

    memcpy(stack->frames, mixed->frames, mixed->depth * sizeof *mixed->frames);
    stack->depth = mixed->depth;
    stack->guess_count = 0;
    stack->flags &= ~(STACK_CUT | STACK_CUT_REASONS);
    stack->flags |= frame ? STACK_CUT : mixed->flags;
    stack_return(mixed);
    return has_interpreter;
}

void python_frames_forget(void)
{
    frame_cache_forget(&cache);
}
