#include "preload/track/blocks.h"

#include "format/sizes.h"
#include "preload/host/failure.h"
#include "preload/track/capture.h"
#include "preload/track/chunks.h"
#include "preload/track/extents.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"
#include "preload/track/shortage.h"

static bool is_extent(const struct sample *sample)
{
    return sample->weight.bytes >= sample->weight.objects * (SMALLEST_BLOCK_EXTENT / OBJECT_UNIT);
}

/* Every allocation moves the countdown or is itself a sample. The time tells the block from one
 * that another thread has since had at the same address. */
bool is_threads_last_block(const void *block, const struct sample *sample, size_t counted)
{
    return this_thread.last_sample.hidden_address == ~(uintptr_t)block &&
           this_thread.last_sample.time_us == sample->time_us &&
           this_thread.last_sample.countdown == this_thread.countdown + counted;
}

static void remove_extent(const void *block, const struct sample *sample)
{
    chunks_remove((uintptr_t)block, sample);
    if (unlikely(is_extent(sample)))
        extents_remove(EXTENT_BLOCK, (uintptr_t)block, weight_block_size(&sample->weight));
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
    if (insertion != NOT_INSERTED)
        chunks_add((uintptr_t)block, sample);
    if (unlikely(is_extent(sample)) && insertion != NOT_INSERTED)
        extents_add(EXTENT_BLOCK, (uintptr_t)block, weight_block_size(&sample->weight),
                    sample->weight.bytes, sample);
}

bool block_record(enum heap heap, const void *block, struct weight weight, struct sample *sample)
{
    struct stack *stack = capture_stack(heap);
    if (!stack)
        return false;
    bool recorded = recorder_allocated(stack, weight, sample);
    stack_return(stack);
    if (!recorded)
        return false;
    this_thread.last_sample.hidden_address = ~(uintptr_t)block;
    this_thread.last_sample.time_us = sample->time_us;
    this_thread.last_sample.countdown = this_thread.countdown;
    return true;
}

/* Returns the time, or 0. */
static uint64_t record(enum heap heap, const void *block, struct weight weight)
{
    struct sample sample;
    if (!block_record(heap, block, weight, &sample))
        return 0;
    keep(block, &sample);
    return sample.time_us;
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
    sample.is_temporary = was_sampled && is_threads_last_block(block, &sample, 0);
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

FLATTEN void block_freed(const void *block)
{
    if (live_probably_holds(block))
        forget(block);
}

struct resizing block_resizing_counted(void *block, size_t counted)
{
    struct resizing resizing = {.block = block};
    struct visit visit;
    if (live_probably_holds(block) && profiler_enter(&visit)) {
        resizing.was_sampled = live_take(block, &resizing.sample);
        if (resizing.was_sampled) {
            resizing.sample.is_temporary = is_threads_last_block(block, &resizing.sample, counted);
            remove_extent(block, &resizing.sample);
        }
        profiler_leave(&visit);
    }
    return resizing;
}

/* A weight gives the size to within the rounding of its objects. */
static bool is_cut_down(const struct weight *weight, size_t size)
{
    return (unsigned __int128)size * (weight->objects + 1) <
           (unsigned __int128)weight->bytes * OBJECT_UNIT;
}

void block_resized(struct resizing *resizing, size_t size)
{
    struct visit visit;
    if (resizing->was_sampled && profiler_enter(&visit)) {
        recorder_freed(&resizing->sample, !is_cut_down(&resizing->sample.weight, size));
        profiler_leave(&visit);
    }
}

void block_not_resized(struct resizing *resizing)
{
    struct visit visit;
    if (resizing->was_sampled && profiler_enter(&visit)) {
        resizing->sample.is_temporary = false;
        keep(resizing->block, &resizing->sample);
        profiler_leave(&visit);
    }
}
