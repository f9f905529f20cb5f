#include "report/profile/view.h"

#include "report/base/progress.h"
#include "report/profile/distribution.h"
#include "report/profile/lifetime.h"
#include "report/profile/paths.h"
#include "report/profile/peak.h"
#include "report/profile/residence.h"
#include "report/profile/temporary.h"

#include <math.h>

enum { DEFAULT_HEAPS = ((1 << HEAP_COUNT) - 1) & ~(1 << HEAP_MMAP) };

/* A collector's heap lies in the mappings. */
enum { RESIDENT_HEAPS = 1 << HEAP_MALLOC | 1 << HEAP_PYTHON | 1 << HEAP_MMAP };

unsigned usual_heaps(enum metric metric)
{
    return metric == METRIC_RESIDENT ? RESIDENT_HEAPS : DEFAULT_HEAPS;
}

const struct function *step_function(const struct view *view, const struct step *step)
{
    const struct profile *profile = view->profile;
    if (step->frame == NONE)
        return NULL;
    return &profile->functions.items[profile->frames.items[step->frame].function];
}

struct place step_place(const struct view *view, const struct step *step)
{
    if (step->frame == NONE)
        return (struct place){"", 0};
    const struct frame *frame = &view->profile->frames.items[step->frame];
    return (struct place){*frame->file ? frame->file : step_function(view, step)->file,
                          frame->line};
}

const char *step_module(const struct view *view, const struct step *step)
{
    const struct function *function = step_function(view, step);
    if (!function || function->module == NONE)
        return "";
    return view->profile->modules.items[function->module].path;
}

uint32_t shared_depth(const struct path *model, uint32_t step, const struct path *path)
{
    uint32_t depth = 0;
    while (depth <= step && depth < path->depth &&
           path->steps[depth].name == model->steps[depth].name)
        depth++;
    return depth;
}

unsigned heaps_present(const struct profile *profile)
{
    unsigned heaps = 0;
    array_each(stack, &profile->stacks)
        heaps |= 1U << stack->heap;
    return heaps;
}

static const struct process *first_without(const struct view *view, unsigned wanted)
{
    array_each(index, &view->processes) {
        if (!(view_process(view, *index)->has & wanted))
            return view_process(view, *index);
    }
    return NULL;
}

static bool check_counts(const struct view *view, struct error *error)
{
    if (!metric_is_count(view->metric))
        return true;
    array_each(index, &view->processes) {
        if (view_process(view, *index)->without_counts)
            return fail_with_hint(error, "Use --metric alloc or --metric live.",
                                  "%s: holds sizes, but no counts of objects",
                                  view_process(view, *index)->path);
    }
    return true;
}

static bool check_residence(const struct view *view, struct error *error)
{
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        if (view->metric == METRIC_RESIDENT && !process_has_residence(process))
            return fail_with_hint(error,
                                  "Use --metric live. It takes a recording of format 1.1, by a "
                                  "process whose page map in /proc could be read.",
                                  "%s: does not say which of its memory was resident",
                                  process->path);
    }
    return true;
}

static bool choose_metric(struct view *view, enum metric metric, struct error *error)
{
    const struct process *without_alloc = first_without(view, HAS_ALLOC);
    const struct process *without_live = first_without(view, HAS_LIVE);
    if (metric == METRIC_DEFAULT)
        metric = without_alloc ? METRIC_LIVE : METRIC_ALLOC;
    view->metric = metric;
    bool wants_alloc = metric_is_cumulative(metric);
    if (wants_alloc && without_alloc)
        return fail_with_hint(error, "Use --metric live.",
                              "%s: holds only what was live, not all that was allocated",
                              without_alloc->path);
    if (!wants_alloc && without_live)
        return fail_with_hint(error, "Use --metric alloc.",
                              "%s: holds only what was allocated, not what was live",
                              without_live->path);
    return true;
}

/* Folded stacks name no unit, so they go with anything. */
static bool check_units(const struct view *view, struct error *error)
{
    const struct process *of_bytes = NULL, *of_other = NULL;
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        if (!process->unitless)
            of_bytes = process;
        else if (strcmp(process->format, "folded") != 0)
            of_other = process;
    }
    return !of_bytes || !of_other ||
           fail(error, "%s does not count bytes, so it cannot be merged with %s", of_other->path,
                of_bytes->path);
}

static void move_to_peak(struct view *view)
{
    view->private->added_variance = xcalloc(view->paths.count, sizeof(double));
    struct peak peak = find_peak(view, NONE, view->at, view->private->added_variance);
    view->at = peak.time;
    view->peak_excess = peak.excess_bytes;
}

static bool choose_time(struct view *view, const char *when, struct error *error)
{
    bool at_teardown = when ? strcmp(when, "teardown") == 0 : view->selection.judges;
    view->at = at_teardown ? view_teardown(view) : view->duration;
    if (when && !view_parse_time(view, when, &view->at, error))
        return false;
    if (view->metric == METRIC_PEAK)
        move_to_peak(view);
    else
        view_move(view, view->at, at_teardown);
    return true;
}

static bool open_view(struct view *view, const struct profile *profile, const struct view *lender,
                      const struct selection *selection, struct error *error)
{
    PROGRESS("Sorting stacks");
    *view = (struct view){.profile = profile,
                          .selection = *selection,
                          .heaps = selection->heaps ?: usual_heaps(selection->metric),
                          .private = xcalloc(1, sizeof *view->private)};
    view->lives = xcalloc(profile->processes.count, sizeof *view->lives);
    view->private->lender = lender;
    view->private->teardowns = xcalloc(profile->processes.count, sizeof(double));
    for (size_t i = 0; i < profile->processes.count; i++)
        view->private->teardowns[i] = lender ? lender->private->teardowns[i] : NAN;
    if (paths_build(view, selection, error) && check_units(view, error) &&
        choose_metric(view, selection->metric, error) && check_temporaries(view, error) &&
        check_counts(view, error) && check_residence(view, error)) {
        lives_build(view);
        if (choose_time(view, selection->at, error))
            return true;
    }
    view_close(view);
    return false;
}

bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *error)
{
    return open_view(view, profile, NULL, selection, error);
}

bool view_open_beside(struct view *view, const struct view *other,
                      const struct selection *selection, struct error *error)
{
    return open_view(view, other->profile, other, selection, error);
}

void view_close(struct view *view)
{
    struct view_private *private = view->private;
    if (private) {
        for (size_t i = 0; i < FILTER_COUNT; i++) {
            if (private->has_filter[i])
                regfree(&private->filters[i]);
        }
        free(private->origins);
        free(private->owners);
        free(private->teardowns);
        free(private->added_variance);
        free(private->split);
        free(private->group_of);
        free(private->first_group_paths);
        map_free(&private->other_index);
        array_free(&private->other_paths);
        strings_free(&private->labels);
        map_free(&private->name_index);
        arena_free(&private->steps);
        free(private);
    }
    for (size_t i = 0; view->lives && i < view->processes.count; i++) {
        array_free(&view->lives[view->processes.items[i]].moments);
        free(view->lives[view->processes.items[i]].exit);
        free(view->lives[view->processes.items[i]].exit_amounts);
    }
    if (view->distribution)
        distribution_close(view->distribution);
    free(view->distribution);
    free(view->lives);
    array_free(&view->names);
    array_free(&view->paths);
    array_free(&view->processes);
    array_free(&view->moments);
    *view = (struct view){0};
}

bool view_selects_nothing(const struct view *view)
{
    const struct selection *selection = &view->selection;
    return view->paths.count == 0 && (selection->heaps || selection->focus || selection->ignore ||
                                      selection->thread || selection->tag_count > 0);
}

bool check_patterns(const struct selection *selection, struct error *error)
{
    struct selection patterns = {.focus = selection->focus,
                                 .ignore = selection->ignore,
                                 .thread = selection->thread,
                                 .own = selection->own,
                                 .not_own = selection->not_own};
    struct view view;
    bool good = view_open(&view, &(struct profile){0}, &patterns, error);
    view_close(&view);
    return good;
}

struct level view_level(const struct view *view, uint32_t process, double until)
{
    return level_of(view_moments(view, process), until, NULL);
}

bool view_holds_process(const struct view *view, uint32_t process, double time, double *own_time)
{
    const struct life *life = &view->lives[process];
    *own_time = (time < view->at ? time : fmin(time, life->counted_until)) - life->start;
    return life->start <= time && *own_time > -INFINITY &&
           !(life->exit && view_counts(view, array_last(&life->moments), time));
}

/* For each path, the live bytes and those of them that are absent. One with none live weighs a
 * trifle, so that it keeps the share that was last seen. */
struct weighing {
    double live, absent;
};

static void weigh_stacks(const struct view *view, uint32_t process, struct residence *residence,
                         double time, struct weighing *paths)
{
    const double weight_if_none = 1e-9;
    double own_time;
    bool is_held = view_holds_process(view, process, time, &own_time);
    residence_advance(residence, own_time);
    array_each(stack, &residence->stacks) {
        uint32_t path = view_path_of(view, process, stack->stack);
        if (path == NONE)
            continue;
        double weight = is_held && stack->live > 0 ? stack->live : weight_if_none;
        paths[path].live += weight;
        paths[path].absent += weight * (1 - stack->share);
    }
}

static int by_own_time(const void *left, const void *right, void *times)
{
    double a = ((double *)times)[*(const size_t *)left],
           b = ((double *)times)[*(const size_t *)right];
    return (a > b) - (a < b);
}

void view_resident_shares_at(const struct view *view, uint32_t process, const double *times,
                             double **shares, size_t count)
{
    size_t paths = view->paths.count, *order = xcalloc(count, sizeof *order);
    struct weighing *weighings = xcalloc(count * paths, sizeof *weighings);
    double *own_times = xcalloc(count, sizeof *own_times);
    array_each(index, &view->processes) {
        if (process != NONE && process != *index)
            continue;
        for (size_t i = 0; i < count; i++)
            view_holds_process(view, *index, times[order[i] = i], &own_times[i]);
        qsort_r(order, count, sizeof *order, by_own_time, own_times);
        struct residence residence = residence_open(view->profile, view_process(view, *index));
        for (size_t i = 0; i < count; i++)
            weigh_stacks(view, *index, &residence, times[order[i]], weighings + order[i] * paths);
        residence_close(&residence);
    }
    const struct weighing *weighing = weighings;
    for (size_t i = 0; i < count; i++) {
        shares[i] = xcalloc(paths, sizeof(double));
        for (size_t path = 0; path < paths; path++, weighing++)
            shares[i][path] = weighing->live > 0 ? 1 - weighing->absent / weighing->live : 1;
    }
    free(own_times);
    free(weighings);
    free(order);
}

double *view_resident_shares(const struct view *view, uint32_t process, double time)
{
    double *shares;
    view_resident_shares_at(view, process, &time, &shares, 1);
    return shares;
}

static void add_absent(const struct view *view, uint32_t process, double time,
                       struct totals *totals)
{
    double *shares = view_resident_shares(view, process, time);
    for (size_t i = 0; i < view->paths.count; i++)
        totals[i].absent =
            round((totals[i].allocated.bytes - totals[i].freed.bytes) * (1 - shares[i]));
    free(shares);
}

struct totals *view_totals(const struct view *view, uint32_t process, double time)
{
    struct totals *totals = xcalloc(view->paths.count, sizeof *totals);
    array_each(moment, view_moments(view, process)) {
        if (view_counts(view, moment, time))
            for (struct walk at = walk_of(view, moment); walk_next(&at);)
                totals_add(&totals[at.path], at.change);
    }
    if (view->metric == METRIC_RESIDENT)
        add_absent(view, process, time, totals);
    return totals;
}

struct path_bytes *view_bytes(const struct view *view, double time)
{
    struct path_bytes *paths = xcalloc(view->paths.count, sizeof *paths);
    array_each(moment, &view->moments) {
        if (!view_counts(view, moment, time))
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            double bytes = at.change->amount->bytes;
            if (at.change->kind == CHANGE_ALLOCATED)
                paths[at.path].allocated += bytes;
            if (!walk_to_undoing(&at))
                paths[at.path].live += change_sign(at.change) * bytes;
        }
    }
    return paths;
}

static void add_allocations(const struct view *view, struct estimate *estimates)
{
    enum metric metric = view->metric;
    array_each(moment, &view->moments) {
        if (!view_counts(view, moment, view->at))
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind == CHANGE_ALLOCATED)
                estimate_add(&estimates[at.path], amount_estimate(at.change->amount, metric));
        }
    }
}

struct estimate *view_estimates(const struct view *view)
{
    struct estimate *estimates = xcalloc(view->paths.count, sizeof *estimates);
    if (view->private->split)
        return memcpy(estimates, view->private->split, view->paths.count * sizeof *estimates);
    if (view->metric == METRIC_ALLOC || view->metric == METRIC_ALLOC_COUNT) {
        add_allocations(view, estimates);
        return estimates;
    }
    struct totals *totals = view_totals(view, NONE, view->at);
    for (size_t i = 0; i < view->paths.count; i++) {
        estimates[i] = totals_estimate(&totals[i], view->metric);
        if (view->private->added_variance)
            estimates[i].variance += view->private->added_variance[i];
    }
    free(totals);
    return estimates;
}
