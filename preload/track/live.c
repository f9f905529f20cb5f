#include "preload/track/live.h"

#include "preload/base/hash.h"
#include "preload/base/inherited.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/settings.h"

enum { NARROW_BITS = 9, WIDE_BITS = 15, ENTRIES_BEFORE_WIDENING = 96 };

/* Blocks that share a counter share a shard, so its lock guards the counter too. */
static struct guarded_shard {
    _Alignas(64) struct lock lock;
    struct shard samples;
} shards[SHARD_COUNT];

static struct beacon beacon = {BEACON_MAGIC, &shards[0].samples, SHARD_COUNT, sizeof *shards,
                               pages_listed};

_Alignas(SMALLEST_PAGE) uint8_t live_filter[1 << FILTER_BITS];

/* The second filter. Frees read it without a lock, so it is never unmapped, not even in a child. */
static uint8_t narrow[SHARD_COUNT][1 << NARROW_BITS];
static uint8_t (*wide)[1 << WIDE_BITS];
static uint64_t widened; /* a bit for each shard */
static bool samples_everything;

/* Whole pages only. Counts that stay behind cost nothing but time. */
static void wipe(void *start, size_t size)
{
    uintptr_t page = sys_page_size(), first = ((uintptr_t)start + page - 1) & ~(page - 1);
    uintptr_t end = ((uintptr_t)start + size) & ~(page - 1);
    if (start && first < end)
        SYS(SYS_madvise, first, end - first, MADV_DONTNEED);
}

static void wipe_filters(void)
{
    wipe(live_filter, sizeof live_filter);
    wipe(narrow, sizeof narrow);
    wipe(LOAD_RELAXED(wide), SHARD_COUNT * sizeof *wide);
}

void live_start(bool inherited)
{
    /* Only the command reads it, so the linker would drop it. */
    __asm__ volatile("" : : "r"(&beacon) : "memory");
    if (inherited) {
        wipe_filters();
        memset(shards, 0, sizeof shards);
    }
    widened = 0;
    samples_everything = settings.interval == 1;
}

void live_release(void)
{
    for (struct guarded_shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        if (lock_acquire(&shard->lock)) {
            shard_release(&shard->samples);
            lock_release(&shard->lock);
        }
    }
    wipe_filters();
}

static struct guarded_shard *shard_of(const void *block)
{
    return &shards[shard_number((uintptr_t)block)];
}

struct counters {
    uint8_t *first, *second;
};

static struct counters counters_in(uint8_t *filter, unsigned bits, uintptr_t address)
{
    size_t hash = fibonacci_hash(address, 2 * bits);
    return (struct counters){filter + (hash >> bits), filter + hash % (1U << bits)};
}

static struct counters fine_counters(uintptr_t address)
{
    unsigned shard = shard_number(address);
    return __atomic_load_n(&widened, __ATOMIC_ACQUIRE) >> shard & 1
               ? counters_in(LOAD_RELAXED(wide)[shard], WIDE_BITS, address)
               : counters_in(narrow[shard], NARROW_BITS, address);
}

bool live_probably_holds(const void *block)
{
    if (!live_may_hold(block) || samples_everything)
        return live_may_hold(block);
    struct counters counters = fine_counters((uintptr_t)block);
    return LOAD_RELAXED(*counters.first) != 0 && LOAD_RELAXED(*counters.second) != 0;
}

static void change_both(struct counters counters, int change)
{
    change_counter(counters.first, change);
    change_counter(counters.second, change);
}

static void count(const void *block, int change)
{
    change_counter(&live_filter[strip_of((uintptr_t)block)], change);
    if (!samples_everything)
        change_both(fine_counters((uintptr_t)block), change);
}

static bool map_wide_filter(void)
{
    const size_t size = SHARD_COUNT * sizeof *wide;
    void *none = NULL;
    if (LOAD_RELAXED(wide))
        return true;
    void *start = map_inherited(size);
    if (!start)
        return false;
    if (!__atomic_compare_exchange_n((void **)&wide, &none, start, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        unmap_inherited(start, size);
    return true;
}

/* The narrow counts stay as they are, for a free that is reading them now. */
static COLD void widen(const struct guarded_shard *shard)
{
    size_t index = shard - shards;
    if (samples_everything || (LOAD_RELAXED(widened) >> index & 1) || !map_wide_filter())
        return;
    for (uint32_t number = 1; number <= shard->samples.last; number++) {
        uintptr_t address = shard_address(&shard->samples, number);
        if (address)
            change_both(counters_in(LOAD_RELAXED(wide)[index], WIDE_BITS, address), +1);
    }
    __atomic_or_fetch(&widened, 1ULL << index, __ATOMIC_RELEASE);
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
    if (unlikely(shard->samples.last == ENTRIES_BEFORE_WIDENING))
        widen(shard);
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

void live_each(void (*visit)(uintptr_t address, const struct sample *sample))
{
    for (struct guarded_shard *shard = shards;
         shard < shards + SHARD_COUNT && lock_acquire(&shard->lock); shard++) {
        for (uint32_t number = 1; number <= shard->samples.last; number++) {
            const struct live_entry *entry = &shard->samples.entries[number];
            struct weight weight = {entry->bytes, entry->objects, entry->bytes_variance,
                                    entry->objects_variance};
            uintptr_t address = shard_address(&shard->samples, number);
            if (address)
                visit(address, &(struct sample){
                                   .weight = weight, .stack = entry->stack, .heap = entry->heap});
        }
        lock_release(&shard->lock);
    }
}
