/* A thread that is paused inside the allocator has blocks that are neither free nor the program's
 * yet. Nothing points at them in the usual way, and they must not be called lost. */
#include "report/holders/names/frames.h"
#include "report/holders/native/reading.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* How many chunks a half-written header may make the walk of an arena see where there are none. */
enum { UNSETTLED_CHUNKS = 8 };

/* An allocator is no deeper than this, even if it is linked into the program. */
enum { MOST_FRAMES = 12, LARGEST_FRAME = 64 << 10 };

struct unsettled {
    struct reading *reading;
    uint32_t root;
    struct map held;
};

/* Returns false if it was held already. */
static bool hold(struct unsettled *unsettled, uint32_t block)
{
    bool added;
    map_intern(&unsettled->held, &block, sizeof block, &added);
    if (added)
        root_holds(unsettled->reading, unsettled->root, &(struct pointer){.block = block}, NULL);
    return added;
}

static uint32_t block_of_chunk(const struct reading *reading, uint64_t chunk)
{
    struct pointer pointer = {0};
    return follow(reading, chunk + 16, &pointer) && pointer.offset == 0 ? pointer.block : NO_BLOCK;
}

/* glibc holds a chunk by its header, and a list of them by masked links. jemalloc holds an extent
 * by its record. */
static void hold_by(struct unsettled *unsettled, uint64_t value)
{
    const struct reading *reading = unsettled->reading;
    const struct native_heap *heap = &reading->heap;
    uint32_t first = block_of_chunk(reading, value);
    for (uint32_t at = first; at != NO_BLOCK && hold(unsettled, at);) {
        uint64_t start = heap->blocks.items[at].start;
        at = block_of_chunk(reading, image_word(&reading->image, start) ^ start >> PAGE_BITS);
    }
    for (size_t at = first; at < MIN(first + (size_t)UNSETTLED_CHUNKS, heap->blocks.count); at++)
        hold(unsettled, at);

    struct range extent = jemalloc_extent_by(heap, &reading->image, value);
    for (uint32_t at = extent.end ? heap_find(heap, &reading->image, extent.end - 1) : NO_BLOCK;
         at != NO_BLOCK && heap->blocks.items[at].start >= extent.start && hold(unsettled, at);)
        at--;
}

static bool may_be_allocating(const struct thread *thread)
{
    switch (thread->system_call) {
    case SYS_futex:
        /* A lock's. The C library's other waits use a bit set. */
        return (thread->arguments[1] & FUTEX_CMD_MASK) <= FUTEX_WAKE;
    case NO_SYSTEM_CALL:
    case SYS_brk:
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
        return true;
    default:
        return false;
    }
}

/* How many of the innermost frames are an allocator's, or those of what it has called. */
static size_t allocator_depth(const struct reading *reading, const struct call_frames *frames)
{
    size_t depth = 0;
    for (size_t i = 0; i < MIN(frames->count, MOST_FRAMES); i++) {
        uint64_t pc = frames->items[i].pc;
        const struct loaded *module = module_at(&reading->modules, pc);
        if (ranges_have(&reading->heap.code, pc))
            depth = i + 1;
        else if (module && !module->is_libc && !ranges_have(&reading->ignored, pc))
            break;
    }
    return depth;
}

void add_allocator_at_work(struct reading *reading, const struct thread *thread,
                           const struct call_frames *frames)
{
    size_t depth = may_be_allocating(thread) ? allocator_depth(reading, frames) : 0;
    if (depth == 0)
        return;
    struct root root = {.grip = GRIP_LAST, .name = "the allocator, in the middle of a call"};
    struct unsettled unsettled = {reading, .root = root_named(reading, root)};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        hold_by(&unsettled, thread->registers[i]);
    uint64_t start = thread->registers[STACK_REGISTER] - RED_ZONE, end = start + LARGEST_FRAME;
    if (depth < frames->count)
        end = MIN(end, frames->items[depth].registers[STACK_REGISTER]);
    for (struct words at = words_of(&reading->image, (struct range){start, end}); words_next(&at);)
        hold_by(&unsettled, at.value);
    array_each(cache, &reading->heap.caches) {
        if (cache->thread == thread)
            root_holds_all_in(reading, unsettled.root, cache->array);
    }
    map_free(&unsettled.held);
}
