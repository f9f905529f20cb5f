#include "report/profile/view.h"

#include "report/profile/paths.h"
#include "report/profile/peak.h"

#include <math.h>

enum { DEFAULT_HEAPS = ((1 << HEAP_COUNT) - 1) & ~(1 << HEAP_MMAP) };

double view_process_offset(const struct view *view, uint32_t process)
{
    double start = view_process(view, process)->start;
    return start > 0 ? start - view->origin : 0;
}

struct moment view_moment(const struct view *view, uint32_t process, uint32_t tick)
{
    const struct tick *own = &view_process(view, process)->ticks.items[tick];
    double offset = view_process_offset(view, process);
    return (struct moment){offset + own->start, offset + own->end, process, tick};
}

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static void align_processes(struct view *view)
{
    array_each(index, &view->processes) {
        double start = view_process(view, *index)->start;
        if (start > 0 && (view->origin == 0 || start < view->origin))
            view->origin = start;
    }
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        double offset = view_process_offset(view, *index);
        view->duration = fmax(view->duration, offset + process->duration);
        for (uint32_t i = 0; i < process->ticks.count; i++) {
            array_push(&view->moments, view_moment(view, *index, i));
            view->duration = fmax(view->duration, array_last(&view->moments)->end);
        }
    }
    if (view->processes.count > 1)
        array_sort(&view->moments, compare_moments);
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
    struct peak peak = find_peak_by_path(view, view->at, view->private->added_variance);
    view->at = peak.time;
    view->peak_excess = peak.excess_bytes;
}

static bool choose_time(struct view *view, const char *when, struct error *error)
{
    view->at = view->duration;
    if (when && !view_parse_time(view, when, &view->at, error))
        return false;
    if (view->metric == METRIC_PEAK)
        move_to_peak(view);
    return true;
}

bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *error)
{
    *view = (struct view){.profile = profile,
                          .heaps = selection->heaps ? selection->heaps : DEFAULT_HEAPS,
                          .private = xcalloc(1, sizeof *view->private)};
    if (paths_build(view, selection, error) && check_units(view, error) &&
        choose_metric(view, selection->metric, error) && check_counts(view, error)) {
        align_processes(view);
        if (choose_time(view, selection->at, error))
            return true;
    }
    view_close(view);
    return false;
}

void view_close(struct view *view)
{
    struct view_private *private = view->private;
    if (private) {
        free(private->added_variance);
        free(private->group_of);
        free(private->first_group_paths);
        map_free(&private->other_index);
        array_free(&private->other_paths);
        strings_free(&private->labels);
        map_free(&private->name_index);
        map_free(&private->path_index);
        free(private);
    }
    array_free(&view->names);
    array_free(&view->paths);
    array_free(&view->processes);
    array_free(&view->moments);
    *view = (struct view){0};
}

bool check_patterns(const struct selection *selection, struct error *error)
{
    struct selection patterns = {
        .focus = selection->focus, .ignore = selection->ignore, .thread = selection->thread};
    struct view view;
    bool good = view_open(&view, &(struct profile){0}, &patterns, error);
    view_close(&view);
    return good;
}

static void add_process_totals(const struct view *view, uint32_t index, double from, double to,
                               struct totals *totals)
{
    const struct process *process = view_process(view, index);
    for (uint32_t tick = 0; tick < process->ticks.count; tick++) {
        struct moment moment = view_moment(view, index, tick);
        if (moment.end > from && moment.end <= to)
            for (struct walk at = walk_of(view, &moment); walk_next(&at);)
                totals_add(&totals[at.path], at.change);
    }
}

struct totals *view_totals(const struct view *view, uint32_t process, double from, double to)
{
    struct totals *totals = xcalloc(view->paths.count, sizeof *totals);
    array_each(index, &view->processes) {
        if (process == NONE || process == *index)
            add_process_totals(view, *index, from, to, totals);
    }
    return totals;
}

struct estimate *view_estimates(const struct view *view)
{
    struct totals *totals = view_totals(view, NONE, -INFINITY, view->at);
    struct estimate *estimates = xcalloc(view->paths.count, sizeof *estimates);
    for (size_t i = 0; i < view->paths.count; i++) {
        estimates[i] = totals_estimate(&totals[i], view->metric);
        if (view->private->added_variance)
            estimates[i].variance += view->private->added_variance[i];
    }
    free(totals);
    return estimates;
}
