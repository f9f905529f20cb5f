/* Stacks and registers, as roots. A thread's frames are taken from the outermost in, and a block
 * belongs to the first variable that has it: those further in were only handed it. */
#include "report/holders/names/frames.h"
#include "report/holders/names/members.h"
#include "report/holders/native/reading.h"

#include <sys/param.h>

enum { LARGEST_FRAME = 1 << 28, ENTRY_CODE_SIZE = 64, ABOVE_FIRST_FRAME = 8 << 10 };

struct walk {
    struct reading *reading;
    struct unwinder unwinder;
    struct call_frames frames;
    struct locals locals;
    uint64_t tls_size; /* of all modules */

    const struct thread *thread;
    char thread_name[32];
    struct map held;        /* pairs of a block and a grip */
    struct root frame_root; /* for what has no variable */
};

static void hold(struct walk *walk, struct root root, const struct pointer *pointer,
                 const struct member *member)
{
    bool added;
    uint32_t key[] = {pointer->block,
                      MAX(root.grip, pointer->grip > GRIP_LOOSE ? pointer->grip : GRIP_FIRM)};
    map_intern(&walk->held, key, sizeof key, &added);
    root.thread = walk->thread_name;
    if (added)
        root_holds(walk->reading, root_named(walk->reading, root), pointer, member);
}

static void hold_value(struct walk *walk, struct root root, uint64_t value)
{
    struct pointer pointer = {0};
    if (follow(walk->reading, value, &pointer))
        hold(walk, root, &pointer, NULL);
}

static void hold_in_local(struct walk *walk, const struct local *local, uint64_t offset,
                          const struct pointer *pointer)
{
    struct member member = member_at(&walk->reading->types, local->type, local->offset + offset);
    char *name = xasprintf("%s%s%s, a local of %s", local->name, member.path ? "." : "",
                           member.path ?: "", local->function);
    /* A buffer of bytes may have any old pointer in it. */
    enum grip grip = member.is_data ? GRIP_TEMPORARY : GRIP_LOCAL;
    hold(walk, (struct root){0, grip, name, local->file, local->line, NULL}, pointer, &member);
    free(name);
}

static void hold_in_slot(struct reading *reading, const struct pointer *pointer, void *context)
{
    (void)reading;
    struct walk *walk = context;
    array_each(local, &walk->locals) {
        if (range_has(local->memory, pointer->address)) {
            hold_in_local(walk, local, pointer->address - local->memory.start, pointer);
            return;
        }
    }
    hold(walk, walk->frame_root, pointer, NULL);
}

static void hold_range(struct walk *walk, struct range range, enum grip grip, const char *name)
{
    walk->locals.count = 0;
    walk->frame_root = (struct root){.grip = grip, .name = name};
    scan(walk->reading, range, hold_in_slot, walk);
}

static uint64_t stack_pointer(const struct walk *walk, size_t frame)
{
    return walk->frames.items[frame].registers[STACK_REGISTER];
}

/* Empty for the outermost frame, and where the next one is on another stack. */
static struct range frame_range(const struct walk *walk, size_t frame)
{
    uint64_t start = stack_pointer(walk, frame);
    uint64_t end = frame + 1 < walk->frames.count ? stack_pointer(walk, frame + 1) : start;
    return (struct range){start, end - start < LARGEST_FRAME ? end : start};
}

static bool is_in_system(const struct walk *walk, size_t frame)
{
    uint64_t pc = walk->frames.items[frame].pc;
    const struct loaded *module = module_at(&walk->reading->modules, pc);
    return module && (module->is_libc || ranges_have(&walk->reading->ignored, pc));
}

/* No vector register or red zone outlives a call to the C library. */
static bool waits_in_libc(const struct walk *walk)
{
    return walk->thread->system_call != NO_SYSTEM_CALL && is_in_system(walk, 0);
}

static void add_frame(struct walk *walk, size_t index)
{
    const struct call_frame *frame = &walk->frames.items[index];
    struct range range = frame_range(walk, index);
    const char *function = frame_locals(&walk->unwinder, frame, range.end, &walk->locals);
    const struct loaded *module = module_at(&walk->reading->modules, frame->pc);
    char *name = module && module->is_python ? xstrdup(PYTHON_ROOT)
                 : function                  ? xasprintf("a local of %s", function)
                            : xasprintf("a local in %s", module ? module->name : "generated code");
    walk->frame_root = (struct root){
        .grip = is_in_system(walk, index) ? GRIP_DOUBTFUL : GRIP_TEMPORARY, .name = name};
    array_each(local, &walk->locals) {
        struct pointer pointer = {0};
        if (follow(walk->reading, local->value, &pointer))
            hold_in_local(walk, local, 0, &pointer);
    }
    if (frame->is_interrupted && !(index == 0 && waits_in_libc(walk)))
        range.start -= RED_ZONE;
    scan(walk->reading, range, hold_in_slot, walk);
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (frame->is_interrupted || CALLEE_SAVED_REGISTERS >> i & 1)
            hold_value(walk, walk->frame_root, frame->registers[i]);
    }
    free(name);
}

/* Only then is all that lies below the stack pointer surely dead. A coroutine or a signal handler
 * may run on a piece of the stack that is above other live frames. */
static bool is_unwound_to_the_top(const struct walk *walk, struct range stack)
{
    size_t last = walk->frames.count - 1;
    for (size_t i = 0; i <= last; i++) {
        if (!range_has(stack, stack_pointer(walk, i)) ||
            (i < last && stack_pointer(walk, i + 1) < stack_pointer(walk, i)))
            return false;
    }
    return walk->frames.items[last].pc - walk->reading->target->entry < ENTRY_CODE_SIZE ||
           (range_has(stack, walk->thread->pointer) &&
            walk->thread->pointer - stack_pointer(walk, last) < walk->tls_size + ABOVE_FIRST_FRAME);
}

static void add_registers(struct walk *walk)
{
    const struct thread *thread = walk->thread;
    struct root registers = {.grip = GRIP_DOUBTFUL, .name = "a register"};
    for (uint32_t i = 0; i < thread->vector_word_count && !waits_in_libc(walk); i++)
        hold_value(walk, registers, thread->vector_words[i]);
    for (size_t i = 0; i < COUNT_OF(thread->arguments); i++)
        hold_value(walk, registers, thread->arguments[i]);
    add_allocator_at_work(walk->reading, thread, &walk->frames);
}

/* Until a new thread has started, its argument may be only in a record of the library's, which its
 * descriptor points to. */
static void add_descriptor(struct walk *walk)
{
    enum { START_RECORD_SIZE = 16 };
    struct reading *reading = walk->reading;
    uint64_t start = walk->thread->pointer + DESCRIPTOR_OFFSET;
    struct range descriptor = {start, start + DESCRIPTOR_SIZE};
    hold_range(walk, descriptor, GRIP_TEMPORARY, "thread-specific data");
    for (struct words at = words_of(&reading->image, descriptor); words_next(&at);) {
        if (ranges_have(&reading->ignored, at.value))
            hold_range(walk, (struct range){at.value, at.value + START_RECORD_SIZE}, GRIP_TEMPORARY,
                       "a thread's argument");
    }
}

static void add_thread(struct walk *walk, const struct thread *thread)
{
    struct reading *reading = walk->reading;
    walk->thread = thread;
    snprintf(walk->thread_name, sizeof walk->thread_name, "thread %ld", thread->id);
    unwind_thread(&walk->unwinder, thread, &walk->frames);
    /* The frames of exit() hold nothing but what earlier calls left on the stack. */
    size_t innermost = 0;
    while (thread->pointer == reading->exiting_thread && innermost + 1 < walk->frames.count &&
           is_in_system(walk, innermost))
        innermost++;
    for (size_t i = walk->frames.count; i-- > innermost;)
        add_frame(walk, i);

    if (innermost == 0)
        add_registers(walk);

    if (thread->pointer)
        add_descriptor(walk);
    struct range stack = stack_of(reading, thread);
    uint64_t outermost = stack_pointer(walk, walk->frames.count - 1);
    bool is_whole = is_unwound_to_the_top(walk, stack);
    if (range_has(stack, outermost))
        hold_range(walk, (struct range){outermost, stack.end},
                   is_whole ? GRIP_DOUBTFUL : GRIP_TEMPORARY, "the stack");
    if (!is_whole)
        hold_range(walk, stack, GRIP_LAST, "a part of the stack that may be dead");
    map_free(&walk->held);
}

/* The library opens files on a thread that borrows the stack of the one that waits for it. */
static bool is_errand(const struct reading *reading, const struct thread *thread)
{
    if (!ranges_have(&reading->ignored, thread->pc))
        return false;
    array_each(other, &reading->target->threads) {
        if (other->pointer == thread->pointer &&
            other->registers[STACK_REGISTER] > thread->registers[STACK_REGISTER])
            return true;
    }
    return false;
}

void add_thread_roots(struct reading *reading)
{
    struct walk walk = {reading, .unwinder = {.types = &reading->types, .image = &reading->image}};
    array_each(module, &reading->modules.all)
        walk.tls_size += module->tls_size;
    array_each(thread, &reading->target->threads) {
        if (!is_errand(reading, thread))
            add_thread(&walk, thread);
    }
    unwinder_free(&walk.unwinder);
    array_free(&walk.frames);
    array_free(&walk.locals);
}
