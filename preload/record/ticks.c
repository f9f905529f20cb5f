#include "preload/record/ticks.h"

#include "format/births.h"
#include "preload/base/compiler.h"

enum {
    PEAK_STEPS = 100,            /* a new high counts when it is 1% above the last */
    SHOWN_TOGETHER = HEAP_COUNT, /* all heaps but mmap, as the command shows them by default */
};

struct level {
    struct heap_totals totals;
    uint64_t high;
    uint64_t tick_after_high;
    bool awaits_tick;
};

static struct {
    uint64_t last_start, due;
    struct level levels[HEAP_COUNT + 1];
} ticks;

void ticks_start(void)
{
    memset(&ticks, 0, sizeof ticks);
    ticks.due = 1 << NARROWEST_TICK_BITS;
}

bool tick_is_due(uint64_t now)
{
    return now >= ticks.due;
}

uint64_t tick_started(uint64_t now, enum tick_cause cause)
{
    ticks.last_start = GREATER(now, ticks.last_start + 1);
    if (cause != TICK_AFTER_PEAK)
        ticks.due = cohort_end(cohort_around(now, tick_bits_at(now)));
    for (struct level *level = ticks.levels; level <= &ticks.levels[SHOWN_TOGETHER]; level++) {
        if (level->awaits_tick)
            STORE_RELAXED(level->tick_after_high, ticks.last_start);
        level->awaits_tick = false;
    }
    return ticks.last_start;
}

void ticks_count_allocation(enum heap heap, const struct weight *weight)
{
    struct heap_totals *totals = &ticks.levels[heap].totals;
    totals->live_bytes += weight->bytes;
    totals->live_objects += weight->objects;
    totals->most_objects = GREATER(totals->most_objects, totals->live_objects);
    if (heap != HEAP_MMAP)
        ticks.levels[SHOWN_TOGETHER].totals.live_bytes += weight->bytes;
}

static bool falls_from_new_high(struct level *level, uint64_t freed)
{
    uint64_t live = level->totals.live_bytes;
    level->totals.live_bytes -= freed;
    if (likely(live <= level->high + level->high / PEAK_STEPS))
        return false;
    level->high = live;
    return level->awaits_tick = true;
}

bool ticks_count_free(enum heap heap, const struct weight *weight)
{
    ticks.levels[heap].totals.live_objects -= weight->objects;
    bool alone = falls_from_new_high(&ticks.levels[heap], weight->bytes);
    bool together =
        heap != HEAP_MMAP && falls_from_new_high(&ticks.levels[SHOWN_TOGETHER], weight->bytes);
    return alone || together;
}

bool tick_follows_peak(uint64_t start)
{
    for (size_t i = 0; i < COUNT_OF(ticks.levels); i++) {
        if (LOAD_RELAXED(ticks.levels[i].tick_after_high) == start)
            return true;
    }
    return false;
}

bool joins_passed_peaks(uint64_t start, uint64_t next, enum tick_cause cause)
{
    (void)start;
    return cause == TICK_AFTER_PEAK && !tick_follows_peak(next);
}

struct heap_totals ticks_totals(enum heap heap)
{
    struct heap_totals totals = ticks.levels[heap].totals;
    totals.live_objects /= OBJECT_UNIT;
    totals.most_objects /= OBJECT_UNIT;
    return totals;
}
