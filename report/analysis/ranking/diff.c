#include "report/analysis/ranking/diff.h"

#include "report/analysis/statistics.h"
#include "report/base/text.h"

#include <math.h>

/* The chance that sampling noise alone shows as a change anywhere. */
static const double FALSE_ALARMS = 0.005;

/* No threshold is as low as this many deviations: that for a single try is 2.8. */
static const double HOPELESS_Z = 2.5;

/* The two sides of one path or function. All of its fields add up. */
struct sides {
    struct estimate before, after;
    double died;           /* within one run: see change_variance() */
    double bytes, objects; /* allocated on both sides, for the size of a block */
};

struct function_sides {
    struct sides self, total;
    struct place place;
    double place_weight;
    uint32_t leading_path; /* of those that end in it, the one that changed most */
    double leading_weight;
    uint32_t last_path; /* so that a recursive function counts a path once */
};

struct comparison {
    struct diff *diff;
    double intervals[2];
    double z;
    struct map names, keys; /* functions by text, and paths by their functions */
    ARRAY(const char *) texts;
    ARRAY(struct sides) paths; /* beside diff->paths */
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
    double interval = comparison->intervals[newer];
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
    double threshold = comparison->z * sqrt(variance_of(comparison, sides));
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
        if (totals ? moment->end > view->at : moment->end <= diff->from || moment->end > diff->to)
            continue;
        double lag = totals ? 0 : fmax(0, moment->start - diff->from);
        double width = totals ? elapsed : moment->end - moment->start;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind == CHANGE_ALLOCATED)
                continue;
            const struct amount *freed = &at.change->amount;
            double share = share_born_before(change_age_bucket(at.change->kind), lag, width);
            paths[at.path].died +=
                sign * share *
                (metric_is_count(diff->metric) ? freed->objects_variance : freed->bytes_variance);
        }
    }
}

/* Anonymous functions are told apart by their file, and within one run by their line too. */
static char *key_of(const struct comparison *comparison, const struct view *view,
                    const struct name *name)
{
    if (name->function == NONE || strcmp(name->text, "(anonymous)") != 0)
        return xstrdup(name->text);
    const struct function *function = &view->profile->functions.items[name->function];
    return xasprintf("%s %s:%u", name->text, file_name_of(function->file),
                     comparison->diff->same_run ? function->line : 0);
}

static void merge_paths(struct comparison *comparison, const struct view *view,
                        const struct sides *paths)
{
    uint32_t *names = xcalloc(view->names.count, sizeof *names);
    for (size_t i = 0; i < view->names.count; i++) {
        char *key = key_of(comparison, view, &view->names.items[i]);
        names[i] = map_intern(&comparison->names, key, strlen(key), NULL);
        if (names[i] >= comparison->texts.count)
            array_push(&comparison->texts, view->names.items[i].text);
        free(key);
    }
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
        if (index >= comparison->paths.count) {
            index = comparison->paths.count;
            array_push(&comparison->paths, (struct sides){0});
            array_push(&comparison->diff->paths, (struct path_change){.view = view, .path = i});
        }
        /* Of the lines and threads that are merged, show one that carries the weight. */
        struct path_change *merged = &comparison->diff->paths.items[index];
        struct sides *sum = &comparison->paths.items[index];
        if (merged->view == view &&
            paths[i].after.value - paths[i].before.value > sum->after.value - sum->before.value)
            merged->path = i;
        sides_add(sum, &paths[i]);
    }
    array_free(&key);
    free(names);
}

static void add_side(struct comparison *comparison, bool newer)
{
    const struct diff *diff = comparison->diff;
    const struct view *view = newer ? diff->newer : diff->older;
    struct totals *totals = view_totals(view, NONE, newer ? diff->to : diff->from);
    struct sides *paths = xcalloc(view->paths.count, sizeof *paths);
    for (size_t i = 0; i < view->paths.count; i++) {
        *(newer ? &paths[i].after : &paths[i].before) = totals_estimate(&totals[i], diff->metric);
        paths[i].bytes = totals[i].allocated.bytes;
        paths[i].objects = totals[i].allocated.objects;
    }
    if (comparison->diff->same_run && !metric_is_cumulative(diff->metric) &&
        (newer || view != diff->newer))
        add_deaths(comparison, view, newer ? 1 : -1, paths);
    merge_paths(comparison, view, paths);
    free(paths);
    free(totals);

    array_each(process, &view->processes)
        comparison->intervals[newer] =
            fmax(comparison->intervals[newer], view_process(view, *process)->interval);
}

static const uint32_t *functions_of(const struct comparison *comparison, size_t path, size_t *depth)
{
    *depth = comparison->keys.keys.items[path].size / sizeof(uint32_t);
    return comparison->keys.keys.items[path].bytes;
}

static struct function_sides *sum_functions(const struct comparison *comparison)
{
    struct function_sides *functions = xcalloc(comparison->texts.count, sizeof *functions);
    for (size_t i = 0, depth; i < comparison->paths.count; i++) {
        const struct sides *sides = &comparison->paths.items[i];
        const struct path_change *change = &comparison->diff->paths.items[i];
        const uint32_t *names = functions_of(comparison, i, &depth);
        double weight = fabs(sides->after.value - sides->before.value);
        struct function_sides *leaf = &functions[names[depth - 1]];
        sides_add(&leaf->self, sides);
        if (weight > leaf->leading_weight) {
            leaf->leading_path = i;
            leaf->leading_weight = weight;
        }
        for (size_t step = depth; step-- > 0;) {
            struct function_sides *function = &functions[names[step]];
            if (function->last_path == i + 1)
                continue;
            function->last_path = i + 1;
            sides_add(&function->total, sides);
            if (!function->place.file || weight > function->place_weight) {
                const struct path *path = &change->view->paths.items[change->path];
                function->place = step_place(change->view, &path->steps[step]);
                function->place_weight = weight;
            }
        }
    }
    return functions;
}

/* A site with too few samples could never pass, so it does not count as a try. */
static bool could_pass(const struct comparison *comparison, const struct sides *sides)
{
    double larger = fmax(fabs(sides->before.value), fabs(sides->after.value));
    return larger > HOPELESS_Z * sqrt(variance_of(comparison, sides));
}

/* Bonferroni: each try gets an equal part of the chance of a false alarm, half for either sign. */
static void set_threshold(struct comparison *comparison, const struct function_sides *functions)
{
    struct diff *diff = comparison->diff;
    size_t tries = 1;
    for (size_t i = 0; i < comparison->texts.count; i++) {
        diff->site_count += could_pass(comparison, &functions[i].self);
        tries += could_pass(comparison, &functions[i].total);
    }
    array_each(sides, &comparison->paths)
        tries += could_pass(comparison, sides);
    comparison->z = normal_quantile(FALSE_ALARMS / 2 / (double)(tries + diff->site_count));

    double interval = fmax(comparison->intervals[0], comparison->intervals[1]);
    if (interval > 1 && !metric_is_count(diff->metric))
        diff->smallest_change = smallest_visible(comparison->z, interval);
}

static int by_change(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void name_caller(const struct diff *diff, const struct path_change *leading,
                        struct function_change *change)
{
    const struct path *path = &leading->view->paths.items[leading->path];
    uint32_t step = diff_blamed_step(diff, leading);
    if (step + 1 < path->depth) {
        change->caller = step_name(leading->view, &path->steps[step]);
        change->caller_place = step_place(leading->view, &path->steps[step]);
    }
}

static void judge_functions(const struct comparison *comparison,
                            const struct function_sides *functions)
{
    struct diff *diff = comparison->diff;
    for (size_t i = 0; i < comparison->texts.count; i++) {
        struct function_change change = {
            .name = comparison->texts.items[i],
            .file = functions[i].place.file,
            .line = functions[i].place.line,
            .before = functions[i].self.before.value,
            .after = functions[i].self.after.value,
            .self = significant_change(comparison, &functions[i].self),
            .total = significant_change(comparison, &functions[i].total),
            .error = error_of(comparison, &functions[i].self),
        };
        if (change.self != 0)
            name_caller(diff, &diff->paths.items[functions[i].leading_path], &change);
        if (change.self != 0 || change.total != 0)
            array_push(&diff->functions, change);
        diff->growth += fmax(0, change.self);
    }
    array_sort(&diff->functions, by_change);
}

static void judge_paths(const struct comparison *comparison, const struct function_sides *functions)
{
    struct diff *diff = comparison->diff;
    struct sides all = {0};
    for (size_t i = 0, depth; i < comparison->paths.count; i++) {
        const struct sides *sides = &comparison->paths.items[i];
        const uint32_t *names = functions_of(comparison, i, &depth);
        double leaf = significant_change(comparison, &functions[names[depth - 1]].self);
        struct path_change *path = &diff->paths.items[i];
        path->before = sides->before.value;
        path->after = sides->after.value;
        path->variance = variance_of(comparison, sides);
        /* A function's change may be spread thinly over its paths, but a path whose own change is
         * only the noise of a large figure has no part in it. */
        double change = path->after - path->before;
        bool shares = change * leaf > 0 && (change * change > Z_95 * Z_95 * path->variance ||
                                            fabs(change) > fmin(path->before, path->after));
        path->change = shares ? change : significant_change(comparison, sides);
        sides_add(&all, sides);
    }
    diff->before = all.before.value;
    diff->after = all.after.value;
    diff->total = significant_change(comparison, &all);
    diff->total_error = error_of(comparison, &all);
    /* Growth can be real in all and yet too thinly spread to show in any function. */
    diff->growth = fmax(diff->growth, diff->total);
}

static void compare(struct diff *diff, bool same_run)
{
    struct comparison comparison = {.diff = diff};
    diff->same_run = same_run;
    add_side(&comparison, true);
    add_side(&comparison, false);
    struct function_sides *functions = sum_functions(&comparison);
    set_threshold(&comparison, functions);
    judge_functions(&comparison, functions);
    judge_paths(&comparison, functions);
    free(functions);
    map_free(&comparison.names);
    map_free(&comparison.keys);
    array_free(&comparison.texts);
    array_free(&comparison.paths);
}

static bool is_later_in_same_run(const struct view *older, const struct view *newer)
{
    if (older->processes.count != 1 || newer->processes.count != 1)
        return false;
    const struct process *a = view_process(older, older->processes.items[0]);
    const struct process *b = view_process(newer, newer->processes.items[0]);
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
    compare(diff, true);
}

void diff_free(struct diff *diff)
{
    array_free(&diff->functions);
    array_free(&diff->paths);
}
