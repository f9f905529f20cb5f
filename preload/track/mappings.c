#include "preload/track/mappings.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/host/failure.h"
#include "preload/host/next.h"
#include "preload/track/allocator.h"
#include "preload/track/capture.h"
#include "preload/track/chunks.h"
#include "preload/track/extents.h"
#include "preload/track/ranges.h"

static struct lock lock;
static struct table segments;

struct segment {
    uint64_t start, end;
};

void mappings_start(void)
{
    lock = (struct lock){0};
    segments = (struct table){0};
    ranges_start();
}

void mappings_release(void)
{
    if (!lock_acquire(&lock))
        return;
    ranges_release();
    table_release(&segments, sizeof(struct segment));
    lock_release(&lock);
}

static bool is_accessible(const struct range *range)
{
    return range->sample.stack != 0;
}

static bool is_programs(const struct range *range)
{
    return is_accessible(range) && !range->by_allocator;
}

static bool is_allocators(const struct stack *stack)
{
    return stack->depth > 0 && allocator_maps_at(stack->frames[0]);
}

static enum extent_kind kind_of(const struct range *range)
{
    return range->sample.is_thread_stack ? EXTENT_THREAD_STACK : EXTENT_MAPPING;
}

/* A thread's stack may hold a small arena, but is not there for it. */
static void offer_chunk(const struct range *range)
{
    if (chunks_have_begun() && is_programs(range) && !range->sample.is_thread_stack)
        chunks_add_candidate(range->start, range->end - range->start, &range->sample, 0);
}

void mappings_offer_chunks(void)
{
    if (!lock_acquire(&lock))
        return;
    for (const struct range *range = range_ending_after(0); range;
         range = range_ending_after(range->end))
        offer_chunk(range);
    lock_release(&lock);
}

/* The pages of the allocator's mappings are counted with its blocks. */
static void add_extent(const struct range *range)
{
    size_t size = range->end - range->start;
    if (is_programs(range))
        extents_add(kind_of(range), range->start, size, size, &range->sample);
    offer_chunk(range);
}

static void keep(struct range range)
{
    if (range_insert(range))
        add_extent(&range);
    else
        stop_for_lack_of_memory();
}

/* Without a stack, it is only reserved. */
static void insert(struct range range, struct stack *stack)
{
    if (stack) {
        range.by_allocator = is_allocators(stack);
        stack->type = range.by_allocator ? TYPE_ALLOCATOR
                      : range.is_shared  ? TYPE_SHARED_MEMORY
                                         : NULL;
    }
    struct weight weight = {range.end - range.start, OBJECT_UNIT, 0, 0};
    if (!stack || recorder_allocated(stack, weight, &range.sample))
        keep(range);
}

/* A mapping counts as one object until the last of its first piece is gone. */
static void cut_out(struct range *range, uintptr_t start, uintptr_t end, bool by_remap)
{
    struct range above = *range;
    struct sample freed = range->sample;
    bool keeps_below = range->start < start, keeps_above = end < range->end;
    freed.weight.bytes = end - start;
    if (keeps_below || keeps_above)
        freed.weight.objects = 0;
    if (is_accessible(range))
        recorder_freed(&freed, by_remap);
    if (is_programs(range))
        extents_remove(kind_of(range), range->start, range->end - range->start);
    if (chunks_have_begun())
        chunks_remove_candidate(range->start, range->end - range->start, HEAP_MMAP);

    if (keeps_below)
        range->end = start;
    else if (keeps_above)
        range->start = end;
    else
        range_remove(start);
    above.start = end;
    above.sample.weight.objects = 0;
    if (keeps_below || keeps_above)
        add_extent(range);
    if (keeps_below && keeps_above)
        keep(above);
}

static void remove_all(uintptr_t start, uintptr_t end, bool by_remap)
{
    for (struct range *range;
         start < end && (range = range_ending_after(start)) && range->start < end;)
        cut_out(range, GREATER(range->start, start), LESSER(range->end, end), by_remap);
}

static void add(struct range range, struct stack *stack)
{
    remove_all(range.start, range.end, false);
    insert(range, stack);
}

void mappings_add(uintptr_t start, uintptr_t end, bool accessible, bool is_shared)
{
    struct stack *stack = accessible ? capture_stack(HEAP_MMAP) : NULL;
    if (lock_acquire(&lock)) {
        add((struct range){.start = start, .end = end, .is_shared = is_shared}, stack);
        lock_release(&lock);
    }
    if (stack)
        stack_return(stack);
}

void mappings_add_recorded(uintptr_t start, const struct sample *sample)
{
    if (!lock_acquire(&lock))
        return;
    remove_all(start, start + sample->weight.bytes, false);
    keep((struct range){.start = start, .end = start + sample->weight.bytes, .sample = *sample});
    lock_release(&lock);
}

static bool belongs_to(const struct range *range, const struct sample *sample)
{
    return range->sample.stack == sample->stack && range->sample.time_us == sample->time_us;
}

void mappings_remove_own(uintptr_t start, uintptr_t end, const struct sample *sample)
{
    if (!lock_acquire(&lock))
        return;
    for (struct range *range;
         start < end && (range = range_ending_after(start)) && range->start < end;) {
        uintptr_t first = GREATER(range->start, start);
        start = LESSER(range->end, end);
        if (belongs_to(range, sample))
            cut_out(range, first, start, false);
    }
    lock_release(&lock);
}

void mappings_attach(uintptr_t start, uintptr_t end)
{
    mappings_add(start, end, true, true);
    if (!lock_acquire(&lock))
        return;
    struct segment *segment = table_insert(&segments, sizeof *segment, start, NULL);
    if (segment)
        segment->end = end;
    else
        remove_all(start, end, false);
    lock_release(&lock);
}

void mappings_detach(uintptr_t start)
{
    if (!lock_acquire(&lock))
        return;
    struct segment *segment = start ? table_find(&segments, sizeof *segment, start) : NULL;
    if (segment) {
        remove_all(start, segment->end, false);
        table_remove(&segments, sizeof *segment, segment);
    }
    lock_release(&lock);
}

void mappings_free_lazily(uintptr_t start, uintptr_t end)
{
    if (!lock_acquire(&lock))
        return;
    for (const struct range *range = range_ending_after(start); range && range->start < end;
         range = range_ending_after(range->end))
        extents_advise(range->start, range->end - range->start,
                       LESSER(range->end, end) - GREATER(range->start, start));
    lock_release(&lock);
}

void mappings_remove(uintptr_t start, uintptr_t end)
{
    if (!lock_acquire(&lock))
        return;
    remove_all(start, end, false);
    lock_release(&lock);
}

/* Narrows the addresses to the first part of them that is known and not yet as wanted. */
static bool find_change(struct range *part, bool accessible)
{
    if (!lock_acquire(&lock))
        return false;
    const struct range *range = range_ending_after(part->start);
    while (range && range->start < part->end &&
           (is_accessible(range) == accessible || range->sample.is_thread_stack))
        range = range_ending_after(range->end);
    bool found = range && range->start < part->end;
    if (found)
        *part = (struct range){.start = GREATER(range->start, part->start),
                               .end = LESSER(range->end, part->end),
                               .is_shared = range->is_shared};
    lock_release(&lock);
    return found;
}

/* The guard pages that a runtime puts into a thread's stack stay part of it. */
void mappings_protect(uintptr_t start, uintptr_t end, bool accessible)
{
    for (struct range part = {.start = start, .end = end};
         part.start < end && find_change(&part, accessible); part.start = part.end, part.end = end)
        mappings_add(part.start, part.end, accessible, part.is_shared);
}

static void record_remapping(struct remapping call, uintptr_t moved, struct stack *stack)
{
    uintptr_t start = (uintptr_t)call.address;
    const struct range *old = range_ending_after(start);
    bool is_known = old && old->start <= start, accessible = is_known && is_accessible(old);
    struct range range = {
        .start = moved, .end = moved + call.new_size, .is_shared = is_known && old->is_shared};
    if (!(call.flags & MREMAP_DONTUNMAP))
        remove_all(start, start + call.old_size, true);
    if (is_known)
        add(range, accessible ? stack : NULL);
    else
        remove_all(range.start, range.end, false);
}

void *mappings_remap(struct remapping call)
{
    struct stack *stack = capture_stack(HEAP_MMAP);
    bool locked = lock_acquire(&lock);
    void *moved = next.mremap(call.address, call.old_size, call.new_size, call.flags, call.target);
    if (locked && moved != MAP_FAILED)
        record_remapping(call, (uintptr_t)moved, stack);
    if (locked)
        lock_release(&lock);
    if (stack)
        stack_return(stack);
    return moved;
}
