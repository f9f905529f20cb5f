/* One table holds the samples, and a head for each pool that has any. A pool's entries are a ring,
 * linked by key because entries move:  head -> newest -> ... -> oldest -> head. */
#include "preload/track/pool_samples.h"

#include "preload/base/inherited.h"
#include "preload/base/lock.h"
#include "preload/base/table.h"
#include "preload/host/failure.h"

enum { FILTER_SIZE = 1 << FILTER_BITS };

struct entry {
    uint64_t key, previous, next;
    struct pool_sample kept;
};

/* Read without a lock, so it is never unmapped, not even in a child. */
uint8_t *pool_filter;

static struct lock lock;
static struct table entries;

static void wipe_filter(void)
{
    if (pool_filter)
        SYS(SYS_madvise, pool_filter, FILTER_SIZE, MADV_DONTNEED);
}

void pool_samples_start(void)
{
    lock = (struct lock){0};
    entries = (struct table){0};
    wipe_filter();
}

void pool_samples_release(void)
{
    if (!lock_acquire(&lock))
        return;
    table_release(&entries, sizeof(struct entry));
    wipe_filter();
    lock_release(&lock);
}

static struct entry *find(uint64_t key)
{
    return table_find(&entries, sizeof(struct entry), key);
}

static void count(uint64_t key, int change)
{
    change_counter(pool_counter(pool_filter, key, 0), change);
    change_counter(pool_counter(pool_filter, key, 1), change);
}

/* A new one is a ring by itself. */
static struct entry *find_or_add(uint64_t key)
{
    bool added;
    struct entry *entry = table_insert(&entries, sizeof *entry, key, &added);
    if (entry && added) {
        entry->previous = entry->next = key;
        count(key, +1);
    }
    return entry;
}

static void drop(struct entry *entry)
{
    find(entry->previous)->next = entry->next;
    find(entry->next)->previous = entry->previous;
    count(entry->key, -1);
    table_remove(&entries, sizeof *entry, entry);
}

static bool add(const struct pool_sample *sample)
{
    uint64_t head = pool_key(sample->pool, 0), key = pool_key(sample->pool, sample->block);
    if (!pool_filter)
        STORE_RELAXED(pool_filter, map_inherited(FILTER_SIZE));
    struct entry *entry = pool_filter && find_or_add(head) ? find_or_add(key) : NULL;
    if (!entry)
        return stop_for_lack_of_memory();
    *entry = (struct entry){key, head, find(head)->next, *sample};
    find(entry->next)->previous = key;
    find(head)->next = key;
    return true;
}

bool pool_samples_add(const struct pool_sample *sample)
{
    if (!lock_acquire(&lock))
        return false;
    /* Two threads of a faulty program can report one block at once. */
    bool added = !is_stopped() && !find(pool_key(sample->pool, sample->block)) && add(sample);
    lock_release(&lock);
    return added;
}

bool pool_samples_take(uintptr_t pool, uintptr_t block, struct pool_sample *sample)
{
    if (!lock_acquire(&lock))
        return false;
    struct entry *entry = find(pool_key(pool, block));
    if (entry && !block)
        entry = find(entry->next);
    bool found = entry && entry->kept.block;
    if (found) {
        *sample = entry->kept;
        bool is_last = entry->previous == entry->next;
        drop(entry);
        if (is_last)
            drop(find(pool_key(pool, 0)));
    }
    lock_release(&lock);
    return found;
}
