#include "report/analysis/findings/inquiry.h"

#include "report/analysis/growth/run.h"

#include <math.h>

double roughly(double value)
{
    double unit = value > 1000 ? pow(10, floor(log10(value)) - 2) : 1;
    return round(value / unit) * unit;
}

/* Returns, for each of the profile's processes, whether it counts. */
static bool *choose_processes(struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    bool *counts = xcalloc(view->profile->processes.count, sizeof *counts);
    array_each(process, &view->processes)
        counts[*process] = true;
    struct run_list list = run_list_of(view);
    array_each(members, &list.runs) {
        /* Files that name no process are more likely parts of a whole than a series. */
        for (size_t i = 0; i + 1 < members->processes.count; i++)
            counts[members->processes.items[i]] =
                inquiry_process(inquiry, members->processes.items[i])->pid == 0;
    }
    run_list_free(&list);
    array_each(process, &view->processes) {
        if (counts[*process])
            array_push(&inquiry->processes, *process);
        if (inquiry_process(inquiry, *process)->state != PROCESS_SNAPSHOT)
            inquiry->seconds = view->at;
    }
    return counts;
}

/* The whole heap between one moment and the next. */
struct level {
    double time, length, bytes;
};

static int by_bytes(const void *left, const void *right)
{
    const struct level *a = left, *b = right;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* Sets the peak's time, and returns one at which the heap was at its median. */
static double find_times(struct inquiry *inquiry, const bool *counts)
{
    const struct view *view = inquiry->view;
    ARRAY(struct level) levels = {0};
    double bytes = 0, peak = -INFINITY, length = 0, usual = view->at;
    inquiry->peak_time = view->at;
    array_each(moment, &view->moments) {
        if (moment->end > view->at || !counts[moment->process] || inquiry->seconds == 0)
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);)
            bytes += change_sign(at.change) * at.change->amount.bytes;
        if (levels.count > 0)
            array_last(&levels)->length = moment->end - array_last(&levels)->time;
        array_push(&levels, (struct level){moment->end, view->at - moment->end, bytes});
        if (bytes > peak) {
            peak = bytes;
            inquiry->peak_time = moment->end;
        }
    }
    array_sort(&levels, by_bytes);
    array_each(level, &levels) {
        if (length < view->at / 2)
            usual = level->time;
        length += level->length;
    }
    array_free(&levels);
    return usual;
}

static void count_change(struct inquiry *inquiry, const struct moment *moment,
                         const struct walk *at, double usual_time)
{
    double *const *paths = inquiry->paths;
    const struct amount *amount = &at->change->amount;
    const struct process *process = inquiry_process(inquiry, moment->process);
    uint32_t kind = at->change->kind, path = at->path;
    if (process->has & HAS_LIVE) {
        double bytes = change_sign(at->change) * amount->bytes;
        paths[FIGURE_LIVE][path] += bytes;
        paths[FIGURE_LIVE_BLOCKS][path] += change_sign(at->change) * amount->objects;
        paths[FIGURE_AT_PEAK][path] += moment->end <= inquiry->peak_time ? bytes : 0;
        paths[FIGURE_USUAL][path] += moment->end <= usual_time ? bytes : 0;
    }
    if (kind == CHANGE_ALLOCATED) {
        paths[FIGURE_ALLOCATED][path] += process->has & HAS_ALLOC ? amount->bytes : 0;
        paths[FIGURE_BLOCKS][path] += process->has & HAS_ALLOC ? amount->objects : 0;
    } else if (change_is_realloc(kind)) {
        paths[FIGURE_REALLOCATED][path] += amount->bytes;
        paths[FIGURE_REALLOCATIONS][path] += amount->objects;
    } else if (change_age_bucket(kind) < SHORT_LIFE_BUCKETS) {
        paths[FIGURE_SHORT_LIVED][path] += amount->bytes;
        paths[FIGURE_SHORT_LIVED_BLOCKS][path] += amount->objects;
    }
}

static void sum_suspects(struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    struct map keys = {0};
    for (uint32_t path = 0; path < view->paths.count; path++) {
        const struct step *step = &view->paths.items[path].steps[inquiry->blamed[path]];
        const struct function *function = step_function(view, step);
        enum heap heap = path_heap(view, path);
        uint32_t key[] = {step->name, heap}, index = map_intern(&keys, key, sizeof key, NULL);
        if (index >= inquiry->suspects.count) {
            index = inquiry->suspects.count;
            array_push(&inquiry->suspects,
                       (struct suspect){.name = step_name(view, step),
                                        .heap = heap,
                                        .language = function ? function->language : 0});
        }
        inquiry->suspect_of[path] = index;
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            inquiry->suspects.items[index].figures[figure] += inquiry->paths[figure][path];
            inquiry->heap_totals[heap][figure] += inquiry->paths[figure][path];
            inquiry->totals[figure] += inquiry->paths[figure][path];
        }
    }
    map_free(&keys);
}

void inquiry_open(struct inquiry *inquiry, const struct view *view)
{
    *inquiry = (struct inquiry){.view = view, .blamed = blame_steps(view)};
    inquiry->suspect_of = xcalloc(view->paths.count, sizeof *inquiry->suspect_of);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        inquiry->paths[figure] = xcalloc(view->paths.count, sizeof(double));

    bool *counts = choose_processes(inquiry);
    double usual_time = find_times(inquiry, counts);
    array_each(moment, &view->moments) {
        if (moment->end <= view->at && counts[moment->process])
            for (struct walk at = walk_of(view, moment); walk_next(&at);)
                count_change(inquiry, moment, &at, usual_time);
    }
    free(counts);
    sum_suspects(inquiry);
}

void inquiry_close(struct inquiry *inquiry)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        free(inquiry->paths[figure]);
    free(inquiry->blamed);
    free(inquiry->suspect_of);
    array_free(&inquiry->suspects);
    array_free(&inquiry->processes);
}

double *live_by_path(const struct view *view, uint32_t process, double time)
{
    struct totals *totals = view_totals(view, process, -INFINITY, time);
    double *live = xcalloc(view->paths.count, sizeof *live);
    for (size_t i = 0; i < view->paths.count; i++)
        live[i] = totals_estimate(&totals[i], METRIC_LIVE).value;
    free(totals);
    return live;
}

struct suspect *heaviest_suspect(const struct inquiry *inquiry, const double *weights, double *sum)
{
    double *sums = xcalloc(inquiry->suspects.count, sizeof *sums);
    for (size_t i = 0; i < inquiry->view->paths.count; i++)
        sums[inquiry->suspect_of[i]] += weights[i];
    struct suspect *heaviest = NULL;
    *sum = 0;
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        if (sums[i] > *sum) {
            *sum = sums[i];
            heaviest = &inquiry->suspects.items[i];
        }
    }
    free(sums);
    return heaviest;
}

char *describe_process(const struct process *process)
{
    static const char *const IDENTITIES[] = {"rank", "executor", "pod"};
    const char *host = process_tag(process, "host");
    host = host ? host : process_fact(process, FACT_HOST);
    const char *on = host && *host ? " on " : "";
    host = host ? host : "";
    for (size_t i = 0; i < COUNT_OF(IDENTITIES); i++)
        if (process_tag(process, IDENTITIES[i]))
            return xasprintf("%s %s%s%s", IDENTITIES[i], process_tag(process, IDENTITIES[i]), on,
                             host);
    if (process->pid == 0)
        return xstrdup(process->path);
    return xasprintf("%s (pid %ld)%s%s", process->program, process->pid, on, host);
}
