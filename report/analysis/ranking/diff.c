#include "report/analysis/ranking/diff.h"

#include "report/analysis/statistics.h"
#include "report/base/progress.h"

#include <math.h>

/* No threshold is as low as this many deviations: that for a single try is 2.8. */
static const double HOPELESS_Z = 2.5;

/* The sum of some paths, with the one that changed most and its step that stands for them. */
struct tally {
    struct sides sides;
    uint32_t path, step;
    double weight;
    uint32_t last_path; /* plus one, so that a recursive function counts a path once */
};

struct comparison {
    struct diff *diff;
    struct map keys;            /* paths, by their functions' numbers */
    struct tally *self, *total; /* for each function */
    struct map owner_keys;      /* of (group, function) */
    ARRAY(struct tally) owners;
};

static void sides_add(struct sides *sum, const struct sides *part)
{
    estimate_add(&sum->before, part->before);
    estimate_add(&sum->after, part->after);
    sum->died += part->died;
    sum->bytes += part->bytes;
    sum->objects += part->objects;
}

/* The variance that one side's sampling adds for each unit of the figure. A block of Z bytes is
 * sampled with p = 1 - exp(-Z/R), and so adds (1 - p)/p = 1/expm1(Z/R) to the variance of a count,
 * and Z times that for each of its bytes. */
static double noise_of(const struct comparison *comparison, const struct sides *sides, bool newer)
{
    struct estimate side = newer ? sides->after : sides->before;
    double interval = comparison->diff->intervals[newer];
    if (side.value > 0)
        return side.variance / side.value;
    if (interval <= 1 || sides->objects <= 0)
        return 0;
    double size = sides->bytes / sides->objects;
    return (metric_is_count(comparison->diff->metric) ? 1 : size) / expm1(size / interval);
}

static double variance_of(const struct comparison *comparison, const struct sides *sides)
{
    if (comparison->diff->same_run)
        return change_variance(sides->before.variance, sides->after.variance, sides->died);
    /* A side that sampled little or nothing here has too low a variance of its own, so also take
     * the one that both would have if nothing had changed. */
    double pooled = sides->before.value * noise_of(comparison, sides, true) +
                    sides->after.value * noise_of(comparison, sides, false);
    return fmax(pooled, sides->before.variance + sides->after.variance);
}

static double significant_change(const struct comparison *comparison, const struct sides *sides)
{
    double change = sides->after.value - sides->before.value;
    double threshold = comparison->diff->threshold * sqrt(variance_of(comparison, sides));
    return fabs(change) > fmax(threshold, 0.5) ? change : 0;
}

static double error_of(const struct comparison *comparison, const struct sides *sides)
{
    return Z_95 * sqrt(variance_of(comparison, sides));
}

/* Adds the variance of the frees that may be of blocks older than `from`. Two snapshots of one run
 * hold totals, of which the older's are taken off with a `sign` of -1. */
static void add_deaths(const struct comparison *comparison, const struct view *view, double sign,
                       struct sides *paths)
{
    const struct diff *diff = comparison->diff;
    bool totals = diff->older != diff->newer;
    double elapsed = fmax(0, diff->newer->origin + diff->to - diff->older->origin - diff->from);
    array_each(moment, &view->moments) {
        if (!view_counts(view, moment, totals ? view->at : diff->to) ||
            (!totals && moment->end <= diff->from))
            continue;
        double lag = totals ? 0 : fmax(0, moment->start - diff->from);
        double width = totals ? elapsed : moment->end - moment->start;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind == CHANGE_ALLOCATED)
                continue;
            const struct amount *freed = at.change->amount;
            double share = share_born_before(change_age_bucket(at.change->kind), lag, width);
            paths[at.path].died +=
                sign * share *
                (metric_is_count(diff->metric) ? freed->objects_variance : freed->bytes_variance);
        }
    }
}

static void merge_paths(struct comparison *comparison, const struct view *view,
                        const struct sides *paths)
{
    struct diff *diff = comparison->diff;
    const uint32_t *names = diff->matching.numbers[view == diff->newer];
    ARRAY(uint32_t) key = {0};
    for (uint32_t i = 0; i < view->paths.count; i++) {
        if (paths[i].before.value == 0 && paths[i].after.value == 0 && paths[i].died == 0)
            continue;
        const struct path *path = &view->paths.items[i];
        array_reserve(&key, path->depth);
        for (uint32_t step = 0; step < path->depth; step++)
            key.items[step] = names[path->steps[step].name];
        uint32_t index =
            map_intern(&comparison->keys, key.items, path->depth * sizeof *key.items, NULL);
        if (index >= diff->sides.count) {
            index = diff->sides.count;
            array_push(&diff->sides, (struct sides){0});
            array_push(&diff->paths, (struct path_change){.view = view, .path = i});
        }
        /* Of the lines and threads that are merged, show one that carries the weight. */
        struct path_change *merged = &diff->paths.items[index];
        struct sides *sum = &diff->sides.items[index];
        if (merged->view == view &&
            paths[i].after.value - paths[i].before.value > sum->after.value - sum->before.value)
            merged->path = i;
        sides_add(sum, &paths[i]);
    }
    array_free(&key);
}

static void add_side(struct comparison *comparison, bool newer)
{
    struct diff *diff = comparison->diff;
    const struct view *view = newer ? diff->newer : diff->older;
    struct totals *totals = view_totals(view, NONE, newer ? diff->to : diff->from);
    struct sides *paths = xcalloc(view->paths.count, sizeof *paths);
    for (size_t i = 0; i < view->paths.count; i++) {
        *(newer ? &paths[i].after : &paths[i].before) = totals_estimate(&totals[i], diff->metric);
        paths[i].bytes = totals[i].allocated.bytes;
        paths[i].objects = totals[i].allocated.objects;
    }
    if (diff->same_run && !metric_is_cumulative(diff->metric) && (newer || view != diff->newer))
        add_deaths(comparison, view, newer ? 1 : -1, paths);
    merge_paths(comparison, view, paths);
    free(paths);
    free(totals);

    array_each(process, &view->processes)
        diff->intervals[newer] =
            fmax(diff->intervals[newer], view_process(view, *process)->interval);
}

static void tally_add(struct tally *tally, const struct sides *sides, uint32_t path, uint32_t step)
{
    double weight = fabs(sides->after.value - sides->before.value);
    if (tally->last_path == path + 1)
        return;
    if (tally->last_path == 0 || weight > tally->weight)
        *tally = (struct tally){tally->sides, path, step, weight, 0};
    tally->last_path = path + 1;
    sides_add(&tally->sides, sides);
}

static void sum_paths(struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    comparison->self = xcalloc(diff->matching.labels.count, sizeof(struct tally));
    comparison->total = xcalloc(diff->matching.labels.count, sizeof(struct tally));
    array_reserve(&comparison->owners, diff->sides.count);
    for (uint32_t i = 0; i < diff->sides.count; i++) {
        const struct sides *sides = &diff->sides.items[i];
        struct path_change *path = &diff->paths.items[i];
        const uint32_t *names = comparison->keys.keys.items[i].bytes;
        uint32_t leaf = path->view->paths.items[path->path].depth - 1;
        tally_add(&comparison->self[names[leaf]], sides, i, leaf);
        for (uint32_t step = leaf + 1; step-- > 0;)
            tally_add(&comparison->total[names[step]], sides, i, step);

        uint32_t owner = path_owner(path->view, path->path);
        uint32_t key[] = {diff->newer->selection.by ? names[0] : NONE, names[owner]};
        path->owner = map_intern(&comparison->owner_keys, key, sizeof key, NULL);
        if (path->owner == comparison->owners.count)
            array_push(&comparison->owners, (struct tally){0});
        tally_add(&comparison->owners.items[path->owner], sides, i, owner);
    }
}

/* A site with too few samples could never pass, so it does not count as a try. */
static bool could_pass(const struct comparison *comparison, const struct sides *sides)
{
    double larger = fmax(fabs(sides->before.value), fabs(sides->after.value));
    return larger > HOPELESS_Z * sqrt(variance_of(comparison, sides));
}

/* Bonferroni: each try gets an equal part of the chance of a false alarm, half for either sign. */
static void set_threshold(struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    size_t tries = 1;
    for (size_t i = 0; i < diff->matching.labels.count; i++)
        tries += could_pass(comparison, &comparison->self[i].sides) +
                 could_pass(comparison, &comparison->total[i].sides);
    array_each(owner, &comparison->owners)
        tries += could_pass(comparison, &owner->sides);
    array_each(sides, &diff->sides)
        tries += could_pass(comparison, sides);
    diff->threshold = normal_quantile(FALSE_ALARMS / 2 / (double)tries);

    double interval = fmax(diff->intervals[0], diff->intervals[1]);
    if (interval > 1 && !metric_is_count(diff->metric))
        diff->smallest_change = smallest_visible(diff->threshold, interval);
}

static int by_change(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->label, b->label) ?: (a->path > b->path) - (a->path < b->path);
}

/* `named` says where the function stands, and `sides` are its figures. */
static struct function_change change_of(const struct comparison *comparison,
                                        const struct tally *named, const struct sides *sides)
{
    const struct path_change *path = &comparison->diff->paths.items[named->path];
    const struct step *step = &path->view->paths.items[path->path].steps[named->step];
    uint32_t number =
        ((const uint32_t *)comparison->keys.keys.items[named->path].bytes)[named->step];
    return (struct function_change){
        .name = step_name(path->view, step),
        .label = comparison->diff->matching.labels.items[number],
        .place = step_place(path->view, step),
        .before = sides->before.value,
        .after = sides->after.value,
        .self = significant_change(comparison, sides),
        .total = significant_change(comparison, &comparison->total[number].sides),
        .error = error_of(comparison, sides),
        .path = named->path,
    };
}

static void judge_functions(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    for (size_t i = 0; i < diff->matching.labels.count; i++) {
        const struct tally *self = &comparison->self[i], *total = &comparison->total[i];
        if (total->last_path == 0)
            continue;
        struct function_change change =
            change_of(comparison, self->last_path ? self : total, &self->sides);
        if (change.self != 0 || change.total != 0)
            array_push(&diff->functions, change);
        if (diff->newer->selection.by && total->step == 0)
            array_push(&diff->groups, change_of(comparison, total, &total->sides));
    }
    array_sort(&diff->functions, by_change);
    array_sort(&diff->groups, by_change);
}

static void judge_owners(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    array_each(owner, &comparison->owners) {
        struct function_change change = change_of(comparison, owner, &owner->sides);
        const struct path_change *path = &diff->paths.items[owner->path];
        if (diff->newer->selection.by)
            change.group = step_name(path->view, path->view->paths.items[path->path].steps);
        if (change.self != 0)
            array_push(&diff->owners, change);
        diff->growth += fmax(0, change.self);
    }
    array_sort(&diff->owners, by_change);
}

static void judge_paths(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    uint32_t *rank_plus_one = xcalloc(comparison->owners.count, sizeof *rank_plus_one);
    for (size_t i = 0; i < diff->owners.count; i++)
        rank_plus_one[diff->paths.items[diff->owners.items[i].path].owner] = i + 1;
    struct sides all = {0};
    array_each(sides, &diff->sides) {
        struct path_change *path = &diff->paths.items[sides - diff->sides.items];
        path->owner = rank_plus_one[path->owner] - 1;
        path->before = sides->before.value;
        path->after = sides->after.value;
        /* An owner's change may be spread thinly over its paths, but a path whose own change is
         * only the noise of a large figure has no part in it. */
        double change = path->after - path->before;
        bool shares =
            path->owner != NONE && change * diff->owners.items[path->owner].self > 0 &&
            fabs(change) > fmin(error_of(comparison, sides), fmin(path->before, path->after));
        path->change = shares ? change : significant_change(comparison, sides);
        sides_add(&all, sides);
    }
    free(rank_plus_one);
    diff->before = all.before.value;
    diff->after = all.after.value;
    diff->total = significant_change(comparison, &all);
    diff->total_error = error_of(comparison, &all);
    /* Growth can be real in all and yet too thinly spread to show in any owner. */
    diff->growth = fmax(diff->growth, diff->total);
}

static void compare(struct diff *diff, bool same_run)
{
    PROGRESS("Comparing");
    struct comparison comparison = {.diff = diff};
    diff->same_run = same_run;
    diff->matching = match_functions(diff->older, diff->newer, same_run);
    owners_reconcile(diff->older, diff->newer, &diff->matching);
    add_side(&comparison, true);
    add_side(&comparison, false);
    sum_paths(&comparison);
    set_threshold(&comparison);
    judge_functions(&comparison);
    judge_owners(&comparison);
    judge_paths(&comparison);
    free(comparison.self);
    free(comparison.total);
    map_free(&comparison.keys);
    map_free(&comparison.owner_keys);
    array_free(&comparison.owners);
}

static bool is_later_in_same_run(const struct view *older, const struct view *newer)
{
    if (older->processes.count != 1 || newer->processes.count != 1)
        return false;
    const struct process *a = selected_process(older, 0);
    const struct process *b = selected_process(newer, 0);
    return a->pid != 0 && a->pid == b->pid && a->start != 0 && a->start == b->start &&
           (a->has & b->has & HAS_ALLOC) && older->at <= newer->at;
}

void diff_views(const struct view *older, const struct view *newer, struct diff *diff)
{
    *diff = (struct diff){.metric = newer->metric,
                          .older = older,
                          .newer = newer,
                          .from = older->at,
                          .to = newer->at};
    compare(diff, is_later_in_same_run(older, newer));
}

void diff_moments(const struct view *view, double from, double to, struct diff *diff)
{
    *diff =
        (struct diff){.metric = view->metric, .older = view, .newer = view, .from = from, .to = to};
    compare(diff, !view->omits_ended);
}

void diff_free(struct diff *diff)
{
    matching_free(&diff->matching);
    array_free(&diff->owners);
    array_free(&diff->groups);
    array_free(&diff->functions);
    array_free(&diff->paths);
    array_free(&diff->sides);
}
