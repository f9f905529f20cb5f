#include "report/analysis/findings/inquiry.h"

#include <math.h>

double roughly(double value)
{
    double unit = value > 1000 ? pow(10, floor(log10(value)) - 2) : 1;
    return round(value / unit) * unit;
}

/* The whole heap between one moment and the next. */
struct stretch {
    double time, length, bytes;
};

static int by_bytes(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* Sets the peak's time, and returns one at which the heap was at its median. */
static double find_times(struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    double *trace = xcalloc(view->moments.count, sizeof *trace), length = 0, usual = view->at;
    struct level level = level_of(&view->moments, view->at, trace);
    inquiry->peak_time = inquiry->seconds > 0 ? level.peak_time : view->at;
    ARRAY(struct stretch) stretches = {0};
    array_each(moment, &view->moments) {
        double next =
            moment == array_last(&view->moments) ? view->at : fmin(moment[1].end, view->at);
        double bytes = trace[moment - view->moments.items];
        /* Between one process and the next there is no heap. */
        if (moment->end <= view->at && (bytes > 0 || moment->tick != NONE))
            array_push(&stretches, (struct stretch){moment->end, next - moment->end, bytes});
    }
    array_sort(&stretches, by_bytes);
    array_each(stretch, &stretches) {
        if (length < inquiry->seconds / 2)
            usual = stretch->time;
        length += stretch->length;
    }
    array_free(&stretches);
    free(trace);
    return usual;
}

static void count_level(struct inquiry *inquiry, const struct moment *moment, const struct walk *at,
                        double usual_time, bool counts)
{
    double *const *paths = inquiry->paths;
    double sign = change_sign(at->change), bytes = sign * at->change->amount->bytes;
    paths[FIGURE_AT_PEAK][at->path] += moment->end <= inquiry->peak_time ? bytes : 0;
    paths[FIGURE_USUAL][at->path] += moment->end <= usual_time ? bytes : 0;
    if (counts) {
        paths[FIGURE_LIVE][at->path] += bytes;
        paths[FIGURE_LIVE_BLOCKS][at->path] += sign * at->change->amount->objects;
    }
}

static inline void count_flow(struct inquiry *inquiry, const struct process *process,
                              const struct moment *moment, const struct walk *at)
{
    double *const *paths = inquiry->paths;
    const struct amount *amount = at->change->amount;
    enum figure figure = figure_of_change(at->change);
    uint32_t path = at->path;
    if (figure == FIGURE_ALLOCATED) {
        paths[FIGURE_ALLOCATED][path] += process->has & HAS_ALLOC ? amount->bytes : 0;
        paths[FIGURE_BLOCKS][path] += process->has & HAS_ALLOC ? amount->objects : 0;
    } else if (moment->tick == NONE && process->state == PROCESS_ENDED) {
        paths[FIGURE_GONE][path] += amount->bytes;
    } else if (figure == FIGURE_REALLOCATED) {
        paths[FIGURE_REALLOCATED][path] += amount->bytes;
        paths[FIGURE_REALLOCATIONS][path] += amount->objects;
    } else if (figure == FIGURE_SHORT_LIVED) {
        paths[FIGURE_SHORT_LIVED][path] += amount->bytes;
        paths[FIGURE_SHORT_LIVED_BLOCKS][path] += amount->objects;
        paths[FIGURE_TEMPORARIES][path] += at->change->is_temporary ? amount->objects : 0;
    }
}

static void count_moment(struct inquiry *inquiry, const struct moment *moment, double usual_time)
{
    const struct view *view = inquiry->view;
    const struct process *process = inquiry_process(inquiry, moment->process);
    bool counts = view_counts(view, moment, view->at);
    for (struct walk at = walk_of(view, moment); walk_next(&at);) {
        if (counts)
            count_flow(inquiry, process, moment, &at);
        if (!walk_to_undoing(&at)) {
            if (process->has & HAS_LIVE)
                count_level(inquiry, moment, &at, usual_time, counts);
        } else if (counts) {
            count_flow(inquiry, process, moment, &at);
        }
    }
}

/* The last moment before the heap fell from its peak, by when its blocks have been written. */
static double end_of_peak(const struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    double *trace = xcalloc(view->moments.count, sizeof *trace), end = view->at;
    struct level level = level_of(&view->moments, view->at, trace);
    array_each(moment, &view->moments) {
        if (moment->end > inquiry->peak_time && moment->end <= view->at &&
            trace[moment - view->moments.items] < 0.9 * level.peak) {
            end = moment->start;
            break;
        }
    }
    free(trace);
    return end;
}

static void keep_resident(struct inquiry *inquiry, double usual_time)
{
    const struct view *view = inquiry->view;
    double *const *paths = inquiry->paths;
    double times[] = {view->at, end_of_peak(inquiry), usual_time}, *shares[COUNT_OF(times)];
    view_resident_shares_at(view, NONE, times, shares, COUNT_OF(times));
    double *now = shares[0], *at_peak = shares[1], *usual = shares[2];
    for (size_t i = 0; i < view->paths.count; i++) {
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            inquiry->whole[figure] += paths[figure][i];
        /* Short-lived blocks cost their calls, written or not. */
        double lasting = fmax(0, paths[FIGURE_ALLOCATED][i] - paths[FIGURE_SHORT_LIVED][i] -
                                     paths[FIGURE_REALLOCATED][i]);
        paths[FIGURE_ALLOCATED][i] -= lasting * (1 - fmin(now[i], at_peak[i]));
        paths[FIGURE_LIVE][i] *= now[i];
        paths[FIGURE_AT_PEAK][i] *= at_peak[i];
        paths[FIGURE_USUAL][i] *= usual[i];
    }
    free(now);
    free(at_peak);
    free(usual);
}

static void sum_suspects(struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    struct map keys = {0};
    for (uint32_t path = 0; path < view->paths.count; path++) {
        const struct step *step = owner_step(view, path);
        const struct function *function = step_function(view, step);
        enum heap heap = path_heap(view, path);
        uint32_t key[] = {step->name, heap}, index = map_intern(&keys, key, sizeof key, NULL);
        if (index >= inquiry->suspects.count) {
            index = inquiry->suspects.count;
            array_push(&inquiry->suspects,
                       (struct suspect){.name = step_label(view, step),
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
    array_each(suspect, &inquiry->suspects)
        suspect->only_at_peak =
            view->sums_ended && inquiry->totals[FIGURE_LIVE] > inquiry->totals[FIGURE_AT_PEAK];
}

void inquiry_open(struct inquiry *inquiry, const struct view *view)
{
    *inquiry = (struct inquiry){.view = view, .seconds = view_seconds_lived(view)};
    inquiry->suspect_of = xcalloc(view->paths.count, sizeof *inquiry->suspect_of);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        inquiry->paths[figure] = xcalloc(view->paths.count, sizeof(double));

    array_each(index, &view->processes) {
        if (view_process(view, *index)->state != PROCESS_SNAPSHOT ||
            view_counts_process(view, *index))
            array_push(&inquiry->processes, *index);
    }
    double usual_time = find_times(inquiry);
    array_each(moment, &view->moments) {
        if (moment->end <= view->at)
            count_moment(inquiry, moment, usual_time);
    }
    keep_resident(inquiry, usual_time);
    sum_suspects(inquiry);
}

void inquiry_close(struct inquiry *inquiry)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        free(inquiry->paths[figure]);
    free(inquiry->suspect_of);
    free(inquiry->residencies);
    array_free(&inquiry->suspects);
    array_free(&inquiry->processes);
}

double *live_by_path(const struct view *view, uint32_t process, double time)
{
    struct totals *totals =
        view_totals(view, process, process == NONE ? time : fmin(time, view->lives[process].end));
    double *live = xcalloc(view->paths.count, sizeof *live);
    double *shares = view_resident_shares(
        view, process, process == NONE ? time : fmin(time, view->lives[process].end));
    for (size_t i = 0; i < view->paths.count; i++)
        live[i] = totals_estimate(&totals[i], METRIC_LIVE).value * shares[i];
    free(shares);
    free(totals);
    return live;
}

double allocated_in(const struct inquiry *inquiry, uint32_t process, const struct suspect *suspect,
                    const double *weights)
{
    double bytes = 0;
    array_each(moment, view_moments(inquiry->view, process)) {
        for (struct walk at = walk_of(inquiry->view, moment);
             moment->tick != NONE && walk_next(&at);)
            if (at.change->kind == CHANGE_ALLOCATED && (!weights || weights[at.path] > 0) &&
                &inquiry->suspects.items[inquiry->suspect_of[at.path]] == suspect)
                bytes += at.change->amount->bytes;
    }
    return bytes;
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
