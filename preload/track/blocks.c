#include "preload/track/blocks.h"

#include "preload/host/failure.h"
#include "preload/track/capture.h"
#include "preload/track/extents.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"
#include "preload/track/shortage.h"

static bool is_extent(const struct sample *sample)
{
    return sample->weight.bytes >= sample->weight.objects * (SMALLEST_BLOCK_EXTENT / OBJECT_UNIT);
}

/* Near enough, and the same every time. */
static size_t size_of(const struct sample *sample)
{
    return sample->weight.bytes * OBJECT_UNIT / GREATER(sample->weight.objects, 1);
}

static void remove_extent(const void *block, const struct sample *sample)
{
    if (unlikely(is_extent(sample)))
        extents_remove(EXTENT_BLOCK, (uintptr_t)block, size_of(sample));
}

static void keep(const void *block, const struct sample *sample)
{
    /* Then either the sample of a block that was freed unseen, or this one if it cannot be kept. */
    struct sample dropped = *sample;
    enum insertion insertion = live_insert(block, &dropped);
    if (unlikely(insertion != INSERTED)) {
        remove_extent(block, &dropped);
        recorder_freed(&dropped, false);
    }
    if (unlikely(is_extent(sample)) && insertion != NOT_INSERTED)
        extents_add(EXTENT_BLOCK, (uintptr_t)block, size_of(sample), sample->weight.bytes, sample);
}

/* Returns the time, or 0. */
static uint64_t record(enum heap heap, const void *block, struct weight weight)
{
    struct stack *stack = capture_stack(heap);
    if (!stack)
        return 0;
    struct sample sample;
    bool recorded = recorder_allocated(stack, weight, &sample);
    stack_return(stack);
    if (!recorded)
        return 0;
    uint64_t now = sample.time_us;
    keep(block, &sample);
    return now;
}

NOINLINE void *block_allocated_on(void *block, size_t size, enum heap heap)
{
    struct visit visit;
    this_thread.dues++;
    if (unlikely(!block || !profiler_enter(&visit))) {
        if (!block)
            shortage_after_allocation(size);
        sampler_skip();
        if (is_stopped())
            this_thread.countdown = INT64_MAX;
        return block;
    }
    struct weight weight;
    uint64_t now = sampler_take(size, &weight) ? record(heap, block, weight) : 0;
    profiler_leave(&visit);
    if (now)
        monitor_poll(now);
    return block;
}

static NOINLINE void forget(const void *block)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    struct sample sample;
    bool was_sampled = live_take(block, &sample);
    if (unlikely(was_sampled && sample.weight.bytes >= SMALLEST_GIANT)) {
        /* The last chance to see whether it was written. */
        profiler_leave(&visit);
        monitor_poll(recorder_clock());
        if (!profiler_enter(&visit))
            return;
    }
    if (was_sampled)
        remove_extent(block, &sample);
    uint64_t now = was_sampled ? recorder_freed(&sample, false) : 0;
    profiler_leave(&visit);
    if (now)
        monitor_poll(now);
}

void block_freed(const void *block)
{
    if (live_probably_holds(block))
        forget(block);
}

struct resizing block_resizing(void *block)
{
    struct resizing resizing = {.block = block};
    struct visit visit;
    if (live_probably_holds(block) && profiler_enter(&visit)) {
        resizing.was_sampled = live_take(block, &resizing.sample);
        if (resizing.was_sampled)
            remove_extent(block, &resizing.sample);
        profiler_leave(&visit);
    }
    return resizing;
}

void block_resized(struct resizing *resizing, bool by_realloc)
{
    struct visit visit;
    if (resizing->was_sampled && profiler_enter(&visit)) {
        recorder_freed(&resizing->sample, by_realloc);
        profiler_leave(&visit);
    }
}

void block_not_resized(struct resizing *resizing)
{
    struct visit visit;
    if (resizing->was_sampled && profiler_enter(&visit)) {
        keep(resizing->block, &resizing->sample);
        profiler_leave(&visit);
    }
}
