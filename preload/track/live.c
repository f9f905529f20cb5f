#include "preload/track/live.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/host/failure.h"

/* One to a cache line. */
struct entry {
    _Alignas(64) uint64_t address;
    struct sample sample;
};

/* Blocks that share a counter share a shard, so its lock guards the counter too. */
static struct shard {
    _Alignas(64) struct lock lock;
    struct table table;
} shards[1 << SHARD_BITS];

struct filters live_filters;

void live_start(bool inherited)
{
    /* The parent's counts at the two ends stay, which only costs time. */
    uintptr_t page = sys_page_size(), start = ((uintptr_t)&live_filters + page - 1) & ~(page - 1);
    size_t size = (sizeof live_filters - page) & ~(page - 1);
    SYS(SYS_madvise, start, size, inherited ? MADV_DONTNEED : MADV_NOHUGEPAGE);
    memset(shards, 0, sizeof shards);
}

static struct shard *shard_of(const void *block)
{
    return &shards[filter_index(block) * 0x9e3779b1U >> (32 - SHARD_BITS)];
}

static uint8_t *fine_counter(const void *block)
{
    size_t index = (uintptr_t)block * 0x9e3779b97f4a7c15ULL >> (64 - FINE_FILTER_BITS);
    return &live_filters.fine[shard_of(block) - shards][index];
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

void live_expect(const void *block)
{
    struct shard *shard = shard_of(block);
    if (!lock_acquire(&shard->lock))
        return;
    table_prefetch(&shard->table, sizeof(struct entry), (uintptr_t)block);
    lock_release(&shard->lock);
}

enum insertion live_insert(const void *block, struct sample *sample)
{
    struct shard *shard = shard_of(block);
    if (!lock_acquire(&shard->lock))
        return NOT_INSERTED;
    bool added = false;
    struct entry *entry = table_insert(&shard->table, sizeof *entry, (uintptr_t)block, &added);
    if (entry) {
        struct sample old = entry->sample;
        entry->sample = *sample;
        if (added)
            count(block, +1);
        else
            *sample = old;
    }
    lock_release(&shard->lock);
    if (!entry)
        stop_for_lack_of_memory();
    return !entry ? NOT_INSERTED : added ? INSERTED : REPLACED;
}

bool live_take(const void *block, struct sample *sample)
{
    struct shard *shard = shard_of(block);
    if (!block || !lock_acquire(&shard->lock))
        return false;
    struct entry *entry = table_find(&shard->table, sizeof *entry, (uintptr_t)block);
    if (entry) {
        *sample = entry->sample;
        table_remove(&shard->table, sizeof *entry, entry);
        count(block, -1);
    }
    lock_release(&shard->lock);
    return entry != NULL;
}
