#include "report/profile/coarsen.h"

#include "format/births.h"
#include "report/profile/lifetime.h"

#include <math.h>
#include <sys/param.h>

enum { FEWEST_TICKS = 8, FEWEST_VITALS = 32, VITALS_SHARE = 4 };

/* By a copy, not realloc: the large block is then reused for the next input, already paged in. */
static void *trimmed(void *items, size_t size)
{
    void *copy = xreallocarray(NULL, size, 1);
    if (size > 0)
        memcpy(copy, items, size);
    free(items);
    return copy;
}

#define array_trim(array)                \
    ((array)->capacity = (array)->count, \
     (array)->items = trimmed((array)->items, (array)->count * sizeof *(array)->items))

/* Chains the merged changes of each stack, latest first. A link is a place plus one, so a chain
 * leaves the tick being merged when its link is no greater than that tick's first place. */
struct chains {
    size_t *latest;  /* for each stack */
    size_t *earlier; /* for each place */
};

static size_t ticks_size(const struct process *process)
{
    return process->changes.count * sizeof(struct change) +
           process->births.count * sizeof(struct birth) +
           process->ticks.count * sizeof(struct tick);
}

/* Mappings are left out, as in a view: the other heaps are carved out of them. */
static uint32_t group_unless_mapping(const void *profile, uint32_t process, uint32_t stack)
{
    (void)process;
    return ((const struct profile *)profile)->stacks.items[stack].heap == HEAP_MMAP ? NONE : 0;
}

/* The ends of the merged ticks. The caller frees the array. */
static struct times merged_ends(const struct profile *profile, const struct process *process,
                                double width)
{
    struct moments moments = moments_of(profile, process - profile->processes.items, 0);
    struct level level = {0};
    follow_levels(&moments, INFINITY, (struct grouping){group_unless_mapping, profile}, &level,
                  NULL);
    struct times ends = {0};
    array_push(&ends, level.peak_time);
    array_push(&ends, process_teardown(profile, process));
    array_each(tick, &process->ticks) {
        if (tick > process->ticks.items &&
            (tick->cause == TICK_AT_MARK || tick == array_last(&process->ticks)))
            array_push(&ends, tick[-1].end);
    }
    join_moments(&moments, width, &ends);
    array_free(&moments);
    return ends;
}

/* Moves a tick's changes to the end of `merged`, which lies no later in the same array. */
static void absorb(struct change *changes, struct tick *merged, struct tick tick,
                   struct chains chains)
{
    for (size_t i = 0; i < tick.change_count; i++) {
        struct change change = changes[tick.first_change + i];
        size_t link = chains.latest[change.stack];
        while (link > merged->first_change && change_key(&changes[link - 1]) != change_key(&change))
            link = chains.earlier[link - 1];
        if (link > merged->first_change) {
            change_merge(&changes[link - 1], &change);
        } else {
            size_t place = merged->first_change + merged->change_count++;
            changes[place] = change;
            chains.earlier[place] = chains.latest[change.stack];
            chains.latest[change.stack] = place + 1;
        }
    }
    merged->end = tick.end;
}

static struct chains chains_for(const struct process *process)
{
    uint32_t last_stack = 0;
    array_each(change, &process->changes)
        last_stack = MAX(last_stack, change->stack);
    return (struct chains){xcalloc(last_stack + 1, sizeof(size_t)),
                           xreallocarray(NULL, process->changes.count, sizeof(size_t))};
}

static int compare_births(const void *left, const void *right)
{
    const struct birth *a = left, *b = right;
    if (a->freed != b->freed)
        return a->freed < b->freed ? -1 : 1;
    if (a->stack != b->stack)
        return a->stack < b->stack ? -1 : 1;
    return (a->cohort > b->cohort) - (a->cohort < b->cohort);
}

/* After the ticks were merged to a width of 2^bits microseconds. */
static void merge_births(struct process *process, unsigned bits)
{
    const struct tick *tick = process->ticks.items;
    array_each(birth, &process->births) {
        while (tick < array_last(&process->ticks) && tick[1].start <= birth->freed)
            tick++;
        birth->freed = tick->start;
        birth->cohort = change_born_in(cohort_widened(change_cohort(birth->cohort), bits));
    }
    array_sort(&process->births, compare_births);
    struct birth *births = process->births.items;
    size_t kept = 0;
    array_each(birth, &process->births) {
        if (kept > 0 && compare_births(birth, &births[kept - 1]) == 0)
            births[kept - 1].bytes += birth->bytes;
        else
            births[kept++] = *birth;
    }
    process->births.count = kept;
}

static void merge_ticks(const struct profile *profile, struct process *process, size_t slices)
{
    struct tick *ticks = process->ticks.items, *merged = NULL;
    size_t count = process->ticks.count, used = 0, next = 0;
    /* On the grid of the cohorts, which must stay made of whole ticks. */
    unsigned bits = (unsigned)fmin(ceil(log2(fmax(ticks[count - 1].end * 1e6 / slices, 1))), 62);
    struct times ends = merged_ends(profile, process, ldexp(1e-6, (int)bits));
    struct chains chains = chains_for(process);
    process->ticks.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct tick tick = ticks[i];
        if (!merged || tick.end > ends.items[next]) {
            while (tick.end > ends.items[next])
                next++;
            merged = &ticks[process->ticks.count++];
            *merged = (struct tick){.start = tick.start, .first_change = used, .cause = tick.cause};
        }
        absorb(process->changes.items, merged, tick, chains);
        used = merged->first_change + merged->change_count;
    }
    array_free(&ends);
    free(chains.latest);
    free(chains.earlier);
    process->changes.count = used;
    merge_births(process, bits);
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

bool profile_coarsen(const struct profile *profile, struct process *process, size_t budget)
{
    size_t vitals_budget = budget / VITALS_SHARE, ticks_budget = budget - vitals_budget;
    size_t tick_count = process->ticks.count;
    bool thinned = thin_vitals(process, MAX(FEWEST_VITALS, vitals_budget / sizeof(struct vitals)));
    for (size_t slices = tick_count; slices > FEWEST_TICKS && ticks_size(process) > ticks_budget;) {
        double share = (double)ticks_budget / ticks_size(process);
        slices = MAX(FEWEST_TICKS, (size_t)(slices * fmin(share, 0.5)));
        merge_ticks(profile, process, slices);
    }
    array_trim(&process->changes);
    array_trim(&process->births);
    array_trim(&process->ticks);
    array_trim(&process->vitals);
    return thinned || process->ticks.count < tick_count;
}
