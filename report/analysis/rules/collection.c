/* Time spent collecting garbage, shared among the functions that allocated while it was spent. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/process/signals.h"

#include <math.h>

static const double LEAST_SHARE = 0.1, LEAST_SECONDS = 0.2, NEARLY_FULL = 0.85;

/* Returns the bytes that the moments allocate on a collected heap. Unless `seconds` is NULL, it
 * also charges their paths `price` seconds for each byte. */
static double charge(const struct view *view, uint32_t process, size_t first, size_t end,
                     double price, double *seconds)
{
    double bytes = 0;
    for (size_t i = first; i < end; i++) {
        const struct moment *moment = &view->moments.items[i];
        if (moment->process != process)
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind != CHANGE_ALLOCATED || !is_collected(path_heap(view, at.path)))
                continue;
            bytes += at.change->amount->bytes;
            if (seconds)
                seconds[at.path] += price * at.change->amount->bytes;
        }
    }
    return bytes;
}

/* Returns the seconds of collection charged to each path. The caller frees it. */
static double *seconds_by_path(const struct view *view, uint32_t process)
{
    double *seconds = xcalloc(view->paths.count, sizeof *seconds), charged = 0;
    double offset = view_process_offset(view, process);
    size_t first = 0, end = 0;
    array_each(reading, &view_process(view, process)->vitals) {
        double time = offset + reading->time_us / 1e6;
        if (!vitals_has(reading, VITAL_GC_TIME) || time > view->at)
            continue;
        while (end < view->moments.count && view->moments.items[end].start <= time)
            end++;
        double spent = reading->value[VITAL_GC_TIME] / 1e6 - charged;
        double bytes = charge(view, process, first, end, 0, NULL);
        if (bytes > 0) {
            charge(view, process, first, end, spent / bytes, seconds);
            charged += spent;
        }
        first = end;
    }
    return seconds;
}

struct effort {
    uint32_t process;
    double seconds, elapsed, collections;
};

static struct effort effort_of(const struct inquiry *inquiry, uint32_t process)
{
    struct effort effort = {.process = process};
    array_each(reading, &inquiry_process(inquiry, process)->vitals) {
        double time = reading->time_us / 1e6;
        if (vitals_has(reading, VITAL_GC_TIME) && time <= inquiry_time_in(inquiry, process))
            effort = (struct effort){process, reading->value[VITAL_GC_TIME] / 1e6, time,
                                     reading->value[VITAL_GC_COUNT]};
    }
    return effort;
}

static struct finding *add_finding(struct inquiry *inquiry, const struct effort *effort,
                                   struct suspect *suspect, enum figure figure)
{
    double share = fmin(effort->seconds / effort->elapsed, 1);
    struct finding *finding = finding_add(inquiry->findings, "garbage-collection", SEVERITY_WARNING,
                                          share * suspect->figures[figure] / 2);
    finding->process = effort->process;
    finding->metric = figure == FIGURE_ALLOCATED ? METRIC_ALLOC : METRIC_PEAK;
    finding_blame(inquiry, finding, suspect, inquiry->paths[figure]);
    finding->bottleneck =
        xasprintf("Garbage collection takes %s of the time, and %s causes the most.",
                  PERCENT(share, 1), suspect->name);
    finding_add_evidence(finding, "%s collections took %s in %s.", COUNT(effort->collections),
                         DURATION(effort->seconds), DURATION(effort->elapsed));
    return finding;
}

static void blame_allocator(struct inquiry *inquiry, const struct effort *effort,
                            struct suspect *suspect, double seconds)
{
    struct finding *finding = add_finding(inquiry, effort, suspect, FIGURE_ALLOCATED);
    finding->cause =
        xasprintf("The collector runs when new objects fill the heap. Going by what was "
                  "allocated while it ran, %s accounts for %s of its time (%s).",
                  suspect->name, PERCENT(seconds, effort->seconds), DURATION(seconds));
    finding->fix =
        xasprintf("Create fewer and smaller objects in %s, and let them die young. "
                  "Failing that, a larger young generation (%s) collects less often.",
                  suspect->name, suspect->heap == HEAP_JS ? "--max-semi-space-size" : "-Xmn");
    finding_add_evidence(finding, "%s allocated %s.", suspect->name,
                         BYTES(suspect->figures[FIGURE_ALLOCATED]));
}

static bool is_nearly_full(const struct inquiry *inquiry, uint32_t index)
{
    const struct process *process = inquiry_process(inquiry, index);
    double time = inquiry_time_in(inquiry, index);
    return signal_at(process, SIGNAL_RUNTIME_HEAP_USED, time) >
           NEARLY_FULL * signal_at(process, SIGNAL_RUNTIME_HEAP_LIMIT, time);
}

static void blame_full_heap(struct inquiry *inquiry, const struct effort *effort)
{
    struct suspect *holder = NULL;
    array_each(suspect, &inquiry->suspects)
        if (is_collected(suspect->heap) &&
            (!holder || suspect->figures[FIGURE_AT_PEAK] > holder->figures[FIGURE_AT_PEAK]))
            holder = suspect;
    if (!holder)
        return;
    struct finding *finding = add_finding(inquiry, effort, holder, FIGURE_AT_PEAK);
    finding->cause = xasprintf("The heap is nearly full, so each collection frees little and the "
                               "next one follows at once. %s holds the most, %s.",
                               holder->name, BYTES(holder->figures[FIGURE_AT_PEAK]));
    finding->fix =
        xasprintf("Keep less of what %s creates, or raise the limit with %s.", holder->name,
                  holder->heap == HEAP_JS ? "--max-old-space-size" : "-Xmx");
}

void find_collection_time(struct inquiry *inquiry)
{
    struct effort worst = {0};
    array_each(process, &inquiry->processes) {
        struct effort effort = effort_of(inquiry, *process);
        if (effort.seconds >= LEAST_SHARE * effort.elapsed && effort.seconds > worst.seconds)
            worst = effort;
    }
    if (worst.seconds < LEAST_SECONDS)
        return;
    double *seconds = seconds_by_path(inquiry->view, worst.process), caused;
    struct suspect *suspect = heaviest_suspect(inquiry, seconds, &caused);
    if (suspect && is_nearly_full(inquiry, worst.process))
        blame_full_heap(inquiry, &worst);
    else if (leak_finding(inquiry, suspect))
        finding_add_evidence(leak_finding(inquiry, suspect),
                             "Garbage collection takes %s of the time, and its objects cause more "
                             "of it than any other.",
                             PERCENT(fmin(worst.seconds, worst.elapsed), worst.elapsed));
    else if (suspect)
        blame_allocator(inquiry, &worst, suspect, caused);
    free(seconds);
}
