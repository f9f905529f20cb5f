#include "report/profile/coarsen.h"

#include <math.h>
#include <sys/param.h>

enum { FEWEST_TICKS = 24, FEWEST_VITALS = 32, VITALS_SHARE = 4 };

#define array_trim(array)                \
    ((array)->capacity = (array)->count, \
     (array)->items = xreallocarray((array)->items, (array)->count, sizeof *(array)->items))

static size_t ticks_size(const struct process *process)
{
    return process->changes.count * sizeof(struct change) +
           process->ticks.count * sizeof(struct tick);
}

static size_t peak_tick(const struct process *process)
{
    double live = 0, highest = 0;
    size_t peak = 0;
    array_each(tick, &process->ticks) {
        for (size_t i = 0; i < tick->change_count; i++) {
            const struct change *change = &process->changes.items[tick->first_change + i];
            live += change->kind == CHANGE_ALLOCATED ? change->amount.bytes : -change->amount.bytes;
        }
        if (live > highest) {
            highest = live;
            peak = tick - process->ticks.items;
        }
    }
    return peak;
}

/* Moves a tick's changes to the end of `merged`, which lies no later in the same array. `index`
 * numbers the changes that `merged` has. */
static void absorb(struct change *changes, struct tick *merged, struct tick tick, struct map *index)
{
    for (size_t i = 0; i < tick.change_count; i++) {
        struct change change = changes[tick.first_change + i];
        uint32_t key[] = {change.stack, change.kind};
        bool added;
        size_t place = merged->first_change + map_intern(index, key, sizeof key, &added);
        if (added)
            changes[place] = change;
        else
            amount_add(&changes[place].amount, &change.amount);
    }
    merged->change_count = index->keys.count;
    merged->end = tick.end;
}

static void merge_ticks(struct process *process, size_t slices)
{
    struct tick *ticks = process->ticks.items, *merged = NULL;
    size_t count = process->ticks.count, peak = peak_tick(process), used = 0;
    double width = ticks[count - 1].end / slices;
    struct map index = {0};
    process->ticks.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct tick tick = ticks[i];
        if (!merged || tick.cause == TICK_AT_MARK || i == peak + 1 || i + 1 == count ||
            floor(tick.end / width) > floor(merged->end / width)) {
            map_free(&index);
            merged = &ticks[process->ticks.count++];
            *merged = (struct tick){.start = tick.start, .first_change = used, .cause = tick.cause};
        }
        absorb(process->changes.items, merged, tick, &index);
        used = merged->first_change + merged->change_count;
    }
    map_free(&index);
    process->changes.count = used;
}

static bool thin_vitals(struct process *process, size_t wanted)
{
    size_t count = process->vitals.count;
    if (count <= wanted)
        return false;
    for (size_t i = 0; i < wanted; i++)
        process->vitals.items[i] = process->vitals.items[i * (count - 1) / (wanted - 1)];
    process->vitals.count = wanted;
    return true;
}

bool process_coarsen(struct process *process, size_t budget)
{
    size_t vitals_budget = budget / VITALS_SHARE, ticks_budget = budget - vitals_budget;
    size_t tick_count = process->ticks.count;
    bool thinned = thin_vitals(process, MAX(FEWEST_VITALS, vitals_budget / sizeof(struct vitals)));
    for (size_t slices = tick_count; slices > FEWEST_TICKS && ticks_size(process) > ticks_budget;) {
        double share = (double)ticks_budget / ticks_size(process);
        slices = MAX(FEWEST_TICKS, (size_t)(slices * fmin(share, 0.5)));
        merge_ticks(process, slices);
    }
    array_trim(&process->changes);
    array_trim(&process->ticks);
    array_trim(&process->vitals);
    return thinned || process->ticks.count < tick_count;
}
