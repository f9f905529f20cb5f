/* The process that holds far more than its peers. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/growth/mappings.h"

#include <math.h>

static const double TIMES_THE_MEDIAN = 2, LEAST_EXCESS = 16 * MIB;

enum { FEWEST_PEERS = 3, MOST_NAMED = 3 };

/* A process at its highest. */
struct peer {
    uint32_t process;
    uint32_t kind; /* NONE for one that starts others of its kind, as a master does its workers */
    double peak, peak_time;
    uint32_t main_path; /* on which it allocated most */
};

/* Ranks and executors say that they are alike. Others must show it. */
static bool is_ranked(const struct process *process)
{
    return process_tag(process, "rank") || process_tag(process, "executor");
}

static char *kind_of(const struct process *process)
{
    bool ranked = is_ranked(process);
    return xasprintf("%s\n%s\n%s\n%s", process->program, process_tag(process, "role") ?: "",
                     ranked ? "" : process_fact(process, FACT_COMMAND) ?: "",
                     ranked ? "" : process_fact(process, FACT_PARENT_PROGRAM) ?: "");
}

static int largest_first(const void *left, const void *right)
{
    const struct peer *a = left, *b = right;
    return (a->peak < b->peak) - (a->peak > b->peak);
}

/* Returns the number of a kind of process, or with a `pid` of the one of that kind that has it. */
static uint32_t number_of(struct map *numbers, const struct process *process, const char *pid)
{
    char *kind = kind_of(process);
    char *key =
        xasprintf("%s\n%s\n%s", kind, pid ?: "", pid ? process_fact(process, FACT_HOST) ?: "" : "");
    uint32_t number = map_intern(numbers, key, strlen(key), NULL);
    free(key);
    free(kind);
    return number;
}

/* `allocated` has a 0 for each path, and is left so. */
static uint32_t main_path_of(const struct view *view, uint32_t process, double *allocated)
{
    array_each(moment, view_moments(view, process)) {
        for (struct walk at = walk_of(view, moment);
             view_counts(view, moment, view->at) && walk_next(&at);)
            allocated[at.path] +=
                at.change->kind == CHANGE_ALLOCATED ? at.change->amount->bytes : 0;
    }
    uint32_t main_path = 0;
    double most = 0;
    array_each(moment, view_moments(view, process)) {
        for (struct walk at = walk_of(view, moment); walk_next(&at); allocated[at.path] = 0) {
            if (allocated[at.path] > most || (allocated[at.path] == most && at.path < main_path)) {
                most = allocated[at.path];
                main_path = at.path;
            }
        }
    }
    return main_path;
}

static struct peer *peers_of(const struct inquiry *inquiry)
{
    struct peer *peers = xcalloc(inquiry->processes.count, sizeof *peers);
    struct map kinds = {0}, parents = {0};
    array_each(index, &inquiry->processes) {
        const struct process *process = inquiry_process(inquiry, *index);
        number_of(&parents, process, process_fact(process, FACT_PARENT_PID) ?: "none");
    }
    double *allocated = xcalloc(inquiry->view->paths.count, sizeof *allocated);
    size_t parent_count = parents.keys.count;
    for (size_t i = 0; i < inquiry->processes.count; i++) {
        uint32_t index = inquiry->processes.items[i];
        const struct process *process = inquiry_process(inquiry, index);
        struct level level = view_level(inquiry->view, index, inquiry->view->at);
        bool is_parent =
            number_of(&parents, process, process_fact(process, FACT_PID)) < parent_count;
        peers[i] =
            (struct peer){index, is_parent ? NONE : number_of(&kinds, process, NULL), level.peak,
                          level.peak_time, main_path_of(inquiry->view, index, allocated)};
    }
    free(allocated);
    map_free(&kinds);
    map_free(&parents);
    qsort(peers, inquiry->processes.count, sizeof *peers, largest_first);
    return peers;
}

static bool stands_out(const struct inquiry *inquiry, uint32_t process, double bytes, double usual)
{
    double noise = sqrt((bytes + usual) * inquiry_process(inquiry, process)->interval);
    return bytes >= TIMES_THE_MEDIAN * usual && bytes - usual >= fmax(LEAST_EXCESS, 4 * noise);
}

/* Of the memory that a collector frees, in one process. */
struct collectable {
    double allocated;
    double unproven; /* live at the peak, beyond the most that has outlived a whole collection */
    bool is_collected_since;
};

static struct collectable collectable_of(const struct view *view, const struct peer *peer)
{
    bool *is_collectable = xcalloc(view->paths.count, sizeof *is_collectable);
    for (uint32_t path = 0; path < view->paths.count; path++)
        is_collectable[path] = is_freed_by_collector(view, path);
    const struct process *process = view_process(view, peer->process);
    const struct vitals *reading = process->vitals.items;
    double start = view_process_offset(view, peer->process);
    double allocated = 0, live = 0, at_peak = 0, survived = 0, collected = 0;
    array_each(moment, view_moments(view, peer->process)) {
        if (moment->tick == NONE || moment->end > view->at)
            break;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            double bytes = is_collectable[at.path] ? at.change->amount->bytes : 0;
            allocated += at.change->kind == CHANGE_ALLOCATED ? bytes : 0;
            live += change_sign(at.change) * bytes;
        }
        at_peak = moment->end <= peer->peak_time ? live : at_peak;
        /* A collection's deaths are in by the last tick that began before it was noted. */
        bool is_last = moment == array_last(view_moments(view, peer->process));
        double next = is_last || moment[1].tick == NONE ? INFINITY : moment[1].start - start;
        for (; reading && reading <= array_last(&process->vitals); reading++) {
            double time = (double)reading->value[VITAL_COLLECTED_AT] / 1e6;
            if (time >= next)
                break;
            survived = time > collected ? fmax(survived, live) : survived;
            collected = fmax(collected, time);
        }
    }
    free(is_collectable);
    return (struct collectable){allocated, fmax(0, at_peak - survived),
                                start + collected > peer->peak_time};
}

static char *ratio_text(double bytes, double usual)
{
    double times = bytes / usual;
    return times < 1000 ? xasprintf("%.*f times the median", times < 10, times)
                        : xasprintf("%s more than the median", BYTES(bytes - usual));
}

/* `unproven` is how much of its peak may be garbage. */
static void report(struct inquiry *inquiry, const struct peer *odd, const struct peer *median,
                   size_t count, double unproven)
{
    bool is_held = stands_out(inquiry, odd->process, odd->peak - unproven, median->peak);
    double *excess = live_by_path(inquiry->view, odd->process, odd->peak_time), more;
    double *usual = live_by_path(inquiry->view, median->process, median->peak_time);
    for (size_t i = 0; i < inquiry->view->paths.count; i++)
        excess[i] -= usual[i];
    struct suspect *suspect = heaviest_suspect(inquiry, excess, &more);
    const char *function = suspect ? suspect->name : "";
    struct finding *leak = leak_finding(inquiry, suspect);
    free(usual);
    if (leak && leak->process == odd->process &&
        !is_ranked(inquiry_process(inquiry, odd->process))) {
        finding_add_evidence(leak, "That process peaked at %s. The median of %zu like it is %s.",
                             BYTES(odd->peak), count, BYTES(median->peak));
        free(excess);
        return;
    }

    struct finding *finding =
        finding_add(inquiry->findings, "odd-one-out",
                    is_held ? SEVERITY_CRITICAL : SEVERITY_WARNING, 2 * odd->peak);
    finding->process = odd->process;
    finding->metric = METRIC_PEAK;
    finding_blame(inquiry, finding, suspect, excess);
    char *name = describe_process(inquiry_process(inquiry, odd->process));
    char *ratio = ratio_text(is_held ? odd->peak - unproven : odd->peak, median->peak);
    finding->bottleneck =
        xasprintf(is_held ? "%s holds %s, in %s." : "%s has %s live or not yet collected, in %s.",
                  name, ratio, function);
    finding->cause = xasprintf("%s %s %s more there than in a typical process%s: this one was "
                               "given more of the work, or takes a path that the others do not%s.",
                               function, unproven > 0 ? "has" : "holds", BYTES(more),
                               unproven > 0 ? ", with any garbage" : "",
                               is_held ? "" : ", or its collector runs later");
    free(ratio);
    finding->fix = xasprintf("Check how the work is divided (a skewed partition or key, or a "
                             "process that gathers for the others), and whether %s frees on every "
                             "path.",
                             function);
    finding_add_evidence(finding, "Its heap peaked at %s. The median of %zu processes is %s.",
                         BYTES(odd->peak), count, BYTES(median->peak));
    if (unproven > 0)
        finding_add_evidence(
            finding,
            "Of that peak, %s has outlived no collection of the whole heap, and may be garbage.",
            BYTES(unproven));
    finding_add_evidence(finding, "Its recording is %s.",
                         inquiry_process(inquiry, odd->process)->path);
    free(name);
    free(excess);
}

/* One that started later is no measure until it has lived as long as the other took to peak. */
static bool are_peers(const struct view *view, const struct peer *odd, const struct peer *other)
{
    const struct life *own = &view->lives[odd->process], *life = &view->lives[other->process];
    double age = fmin(life->end, view->at) - life->start;
    return odd->kind != NONE && other->kind == odd->kind && age >= 0 &&
           (fabs(life->start - own->start) < TOGETHER ||
            age + TOGETHER > odd->peak_time - own->start);
}

void find_odd_one_out(struct inquiry *inquiry)
{
    size_t count = inquiry->processes.count, named = 0;
    if (count < FEWEST_PEERS || inquiry->view->paths.count == 0)
        return;
    struct peer *all = peers_of(inquiry);
    ARRAY(const struct peer *) peers = {0};
    for (const struct peer *odd = all;
         odd < all + count && odd->peak >= LEAST_EXCESS && named < MOST_NAMED; odd++) {
        peers.count = 0;
        /* A server forks processes of many roles. A peer's main work is work that this one does. */
        struct totals *totals = view_totals(inquiry->view, odd->process, inquiry->view->at);
        for (const struct peer *other = all; other < all + count; other++)
            if (are_peers(inquiry->view, odd, other) &&
                (totals[other->main_path].allocated.bytes > 0 ||
                 is_ranked(inquiry_process(inquiry, odd->process))))
                array_push(&peers, other);
        free(totals);
        if (peers.count < FEWEST_PEERS)
            continue;
        const struct peer *median = peers.items[peers.count / 2];
        if (!stands_out(inquiry, odd->process, odd->peak, median->peak))
            continue;
        /* If it made no more than its peers, and that has gone, its collector only ran later. */
        struct collectable own = collectable_of(inquiry->view, odd);
        if (stands_out(inquiry, odd->process, odd->peak - own.unproven, median->peak) ||
            !own.is_collected_since ||
            stands_out(inquiry, odd->process, own.allocated,
                       collectable_of(inquiry->view, median).allocated)) {
            report(inquiry, odd, median, peers.count, own.unproven);
            named++;
        }
    }
    array_free(&peers);
    free(all);
}
