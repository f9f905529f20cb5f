#include "preload/track/live.h"

#include "preload/base/hash.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"

/* Blocks that share a counter share a shard, so its lock guards the counter too. */
static struct guarded_shard {
    _Alignas(64) struct lock lock;
    struct shard samples;
} shards[SHARD_COUNT];

struct filters live_filters;

void live_start(bool inherited)
{
    /* The parent's counts at the two ends stay, which only costs time. */
    uintptr_t page = sys_page_size(), start = ((uintptr_t)&live_filters + page - 1) & ~(page - 1);
    size_t size = (sizeof live_filters - page) & ~(page - 1);
    SYS(SYS_madvise, start, size, inherited ? MADV_DONTNEED : MADV_NOHUGEPAGE);
    memset(shards, 0, sizeof shards);
}

static struct guarded_shard *shard_of(const void *block)
{
    return &shards[shard_number((uintptr_t)block)];
}

static uint8_t *fine_counter(const void *block)
{
    size_t index = fibonacci_hash((uintptr_t)block, FINE_FILTER_BITS);
    return &live_filters.fine[shard_number((uintptr_t)block)][index];
}

bool live_probably_holds(const void *block)
{
    return live_may_hold(block) && LOAD_RELAXED(*fine_counter(block)) != 0;
}

/* A counter that fills up stays full, which only costs time. */
static void count(const void *block, int change)
{
    uint8_t *counters[] = {&live_filters.coarse[filter_index(block)], fine_counter(block)};
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (*counters[i] != UINT8_MAX)
            STORE_RELAXED(*counters[i], (uint8_t)(*counters[i] + change));
    }
}

enum insertion live_insert(const void *block, struct sample *sample)
{
    struct guarded_shard *shard = shard_of(block);
    if (!lock_acquire(&shard->lock))
        return NOT_INSERTED;
    struct sample old;
    bool was_there = shard_take(&shard->samples, (uintptr_t)block, &old);
    /* This cannot fail if an entry was just given back. */
    bool added = shard_add(&shard->samples, (uintptr_t)block, sample);
    if (added && !was_there)
        count(block, +1);
    lock_release(&shard->lock);

    if (unlikely(!added)) {
        stop_for_lack_of_memory();
        return NOT_INSERTED;
    }
    if (likely(!was_there))
        return INSERTED;
    *sample = old;
    return REPLACED;
}

bool live_take(const void *block, struct sample *sample)
{
    struct guarded_shard *shard = shard_of(block);
    if (!lock_acquire(&shard->lock))
        return false;
    bool found = shard_take(&shard->samples, (uintptr_t)block, sample);
    if (found)
        count(block, -1);
    lock_release(&shard->lock);
    return found;
}
