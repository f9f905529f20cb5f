#include "preload/track/pools.h"

#include "preload/track/blocks.h"
#include "preload/track/chunks.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/pool_samples.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

static bool has_noted_reuse;

void pools_start(void)
{
    pool_samples_start();
    chunks_start();
    has_noted_reuse = false;
}

void pools_release(void)
{
    pool_samples_release();
    chunks_release();
}

static COLD void note_reuse(void)
{
    if (!__atomic_exchange_n(&has_noted_reuse, true, __ATOMIC_RELAXED))
        recorder_note("pool-reuse",
                      "A pool reported a block at the address of one that it had not released, so "
                      "its live figures are too high. A call of heapprof_pool_free or "
                      "heapprof_pool_reset is missing.");
}

static void look_beneath(uintptr_t pool, uintptr_t block, size_t size)
{
    if (unlikely(chunks_begin())) {
        live_each(chunks_add);
        mappings_offer_chunks();
    }
    chunks_look_beneath(pool, block, size);
}

/* Returns the time, or 0 if there was no such sample. */
static uint64_t forget(uintptr_t pool, uintptr_t block)
{
    struct pool_sample taken;
    if (!pool_samples_take(pool, block, &taken))
        return 0;
    taken.sample.is_temporary = is_threads_last_block((void *)taken.block, &taken.sample, 0);
    chunks_remove(taken.block, &taken.sample);
    return recorder_freed(&taken.sample, false);
}

/* Returns the time, or 0. */
static uint64_t record(uintptr_t pool, uintptr_t block, size_t size, struct weight weight)
{
    struct pool_sample kept = {.pool = pool, .block = block};
    if (pool_may_hold(pool, block) && forget(pool, block))
        note_reuse();
    if (!block_record(HEAP_POOL, (void *)block, weight, &kept.sample))
        return 0;
    if (pool_samples_add(&kept))
        chunks_add_candidate(block, size, &kept.sample, pool);
    else
        recorder_freed(&kept.sample, false);
    return kept.sample.time_us;
}

static NOINLINE void allocated_slowly(uintptr_t pool, uintptr_t block, size_t size, bool is_due)
{
    struct visit visit;
    this_thread.dues += is_due;
    if (!block || !profiler_enter(&visit)) {
        if (is_due)
            sampler_skip();
        return;
    }
    look_beneath(pool, block, size);
    struct weight weight;
    uint64_t now = is_due && sampler_take(size, &weight) ? record(pool, block, size, weight) : 0;
    profiler_leave(&visit);
    if (now)
        monitor_poll(now);
}

void pool_allocated(uintptr_t pool, uintptr_t block, size_t size)
{
    if (unlikely(sampler_due(size)))
        allocated_slowly(pool, block, size, true);
    else if (unlikely(chunks_may_lie_beneath(block, size)))
        allocated_slowly(pool, block, size, false);
}

/* One sample at a time, so that no other thread waits for a large pool. */
static NOINLINE void freed_slowly(uintptr_t pool, uintptr_t block)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    uint64_t now = forget(pool, block);
    for (uint64_t later = now; !block && later; later = forget(pool, 0))
        now = later;
    profiler_leave(&visit);
    if (now)
        monitor_poll(now);
}

void pool_freed(uintptr_t pool, uintptr_t block)
{
    if (unlikely(pool_may_hold(pool, block)) && block)
        freed_slowly(pool, block);
}

void pool_reset(uintptr_t pool)
{
    if (unlikely(pool_may_hold(pool, 0)))
        freed_slowly(pool, 0);
}
