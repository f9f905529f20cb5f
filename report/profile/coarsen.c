#include "report/profile/coarsen.h"

#include "format/births.h"
#include "report/profile/lifetime.h"

#include <math.h>
#include <sys/param.h>

enum { FEWEST_TICKS = 8, FEWEST_VITALS = 32, VITALS_SHARE = 4 };

/* Chains the changes of each stack in the tick being merged, latest first. A link is a place plus
 * one, so a chain leaves that tick when its link is no greater than the tick's first place. */
struct chains {
    uint32_t *latest;  /* for each stack */
    uint32_t *earlier; /* for each place, counted from the tick's first */
};

static size_t ticks_size(const struct process *process)
{
    return process->changes.count * CHANGE_SIZE + process->births.count * sizeof(struct birth) +
           process->ticks.count * sizeof(struct tick);
}

/* The times that stay exact. The caller frees the array. */
static struct times exact_ends(const struct profile *profile, const struct process *process)
{
    /* Mappings are left out, as in a view: the other heaps are carved out of them. */
    struct moments moments = moments_of(process, 0, ~(1U << HEAP_MMAP));
    struct times ends = {0};
    array_push(&ends, level_of(&moments, INFINITY, NULL).peak_time);
    array_push(&ends, process_teardown(profile, process));
    array_each(tick, &process->ticks) {
        if (tick > process->ticks.items &&
            (tick->cause == TICK_AT_MARK || tick == array_last(&process->ticks)))
            array_push(&ends, tick[-1].end);
    }
    array_free(&moments);
    return ends;
}

/* The ends of the merged ticks. The caller frees the array. */
static struct times merged_ends(const struct process *process, const struct times *exact,
                                double width)
{
    struct moments moments = moments_of(process, 0, 0);
    struct times ends = {0};
    array_each(end, exact)
        array_push(&ends, *end);
    join_moments(&moments, width, &ends);
    array_free(&moments);
    return ends;
}

/* Changes of one stack that are alike in these can be merged without loss. */
static bool are_alike(const struct change *a, const struct change *b)
{
    return a->kind == b->kind && a->size_class == b->size_class &&
           a->is_temporary == b->is_temporary;
}

/* The last two amounts that were added. Neighbouring changes mostly add the same two. */
struct addition {
    const struct amount *left, *right, *sum;
    bool mixes_sizes;
};

static void merge_change(struct change *sum, const struct change *part, struct addition *last,
                         struct amounts *amounts)
{
    if (!last->sum || sum->amount != last->left || part->amount != last->right) {
        struct amount amount = *sum->amount;
        amount_add(&amount, part->amount);
        *last =
            (struct addition){sum->amount, part->amount, amounts_share(amounts, amount),
                              amount_block_size(sum->amount) != amount_block_size(part->amount)};
    }
    sum->amount = last->sum;
    if (last->mixes_sizes || part->has_mixed_sizes)
        sum->has_mixed_sizes = true;
}

/* Moves a tick's changes to the end of `merged`, which lies no later in the same array. */
static void absorb(struct process *process, struct tick *merged, struct tick tick,
                   struct chains chains)
{
    struct change *changes = process->changes.items;
    size_t first = merged->first_change, end = first + merged->change_count;
    struct addition last[2] = {0}; /* of allocations, and of frees */
    for (size_t i = 0; i < tick.change_count; i++) {
        const struct change *change = &changes[tick.first_change + i];
        prefetch_changes(change);
        size_t link = chains.latest[change->stack];
        while (link > first && !are_alike(&changes[link - 1], change))
            link = chains.earlier[link - 1 - first];
        if (link > first) {
            prefetch_changes(&changes[link - 1]);
            merge_change(&changes[link - 1], change, &last[change->kind != CHANGE_ALLOCATED],
                         &process->amounts);
        } else {
            chains.earlier[end - first] = chains.latest[change->stack];
            chains.latest[change->stack] = end + 1;
            changes[end++] = *change;
        }
    }
    merged->change_count = end - first;
    merged->end = tick.end;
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

static void merge_ticks(const struct profile *profile, struct process *process,
                        const struct times *exact, size_t slices)
{
    struct tick *ticks = process->ticks.items, *merged = NULL;
    size_t count = process->ticks.count, used = 0, next = 0;
    /* On the grid of the cohorts, which must stay made of whole ticks. */
    unsigned bits = (unsigned)fmin(ceil(log2(fmax(ticks[count - 1].end * 1e6 / slices, 1))), 62);
    struct times ends = merged_ends(process, exact, ldexp(1e-6, (int)bits));
    struct chains chains = {xcalloc(profile->stacks.count, sizeof(uint32_t)),
                            xreallocarray(NULL, process->changes.count, sizeof(uint32_t))};
    process->ticks.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct tick tick = ticks[i];
        if (!merged || tick.end > ends.items[next]) {
            while (tick.end > ends.items[next])
                next++;
            merged = &ticks[process->ticks.count++];
            *merged = (struct tick){.start = tick.start, .first_change = used, .cause = tick.cause};
        }
        absorb(process, merged, tick, chains);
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

/* Merging leaves partial sums behind. */
static void drop_unused_amounts(struct process *process)
{
    struct amounts used = {0};
    array_each(change, &process->changes)
        change->amount = amounts_share(&used, *change->amount);
    array_each(change, &process->lost)
        change->amount = amounts_share(&used, *change->amount);
    amounts_free(&process->amounts);
    process->amounts = used;
}

bool profile_coarsen(const struct profile *profile, struct process *process, size_t budget)
{
    size_t vitals_budget = budget / VITALS_SHARE, ticks_budget = budget - vitals_budget;
    size_t tick_count = process->ticks.count;
    bool thinned = thin_vitals(process, MAX(FEWEST_VITALS, vitals_budget / sizeof(struct vitals)));
    struct times exact = {0};
    for (size_t slices = tick_count; slices > FEWEST_TICKS && ticks_size(process) > ticks_budget;) {
        double share = (double)ticks_budget / ticks_size(process);
        slices = MAX(FEWEST_TICKS, (size_t)(slices * fmin(share, 0.5)));
        exact = exact.count ? exact : exact_ends(profile, process);
        merge_ticks(profile, process, &exact, slices);
        if (process->amounts.copies.used > process->changes.count * sizeof(struct change))
            drop_unused_amounts(process);
    }
    array_free(&exact);
    return thinned || process->ticks.count < tick_count;
}

#define array_trim(array)                \
    ((array)->capacity = (array)->count, \
     (array)->items = xreallocarray((array)->items, (array)->count, sizeof *(array)->items))

void process_trim(struct process *process)
{
    array_trim(&process->changes);
    array_trim(&process->births);
    array_trim(&process->ticks);
    array_trim(&process->vitals);
    free(process->amounts.recent);
    process->amounts.recent = NULL;
}
