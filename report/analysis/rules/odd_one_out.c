/* The process that holds far more than others that run the same program. */
#include "report/analysis/findings/inquiry.h"

#include <math.h>

static const double TIMES_THE_MEDIAN = 2, LEAST_EXCESS = 16 * MIB;

enum { FEWEST_PEERS = 3, MOST_NAMED = 3 };

/* A process at its highest. */
struct peer {
    uint32_t process;
    const char *program, *role;
    double live, peak, peak_time;
};

static struct peer *peers_of(const struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    struct peer *all = xcalloc(view->profile->processes.count, sizeof *all);
    array_each(moment, &view->moments) {
        if (moment->end > view->at)
            break;
        struct peer *peer = &all[moment->process];
        for (struct walk at = walk_of(view, moment); walk_next(&at);)
            peer->live += change_sign(at.change) * at.change->amount.bytes;
        if (peer->live > peer->peak) {
            peer->peak = peer->live;
            peer->peak_time = moment->end;
        }
    }
    struct peer *peers = xcalloc(inquiry->processes.count, sizeof *peers);
    for (size_t i = 0; i < inquiry->processes.count; i++) {
        uint32_t index = inquiry->processes.items[i];
        const struct process *process = inquiry_process(inquiry, index);
        const char *role = process_tag(process, "role");
        peers[i] = all[index];
        peers[i].process = index;
        peers[i].program = process->program;
        peers[i].role = role ? role : "";
    }
    free(all);
    return peers;
}

static int compare_kinds(const struct peer *a, const struct peer *b)
{
    int order = strcmp(a->program, b->program);
    return order ? order : strcmp(a->role, b->role);
}

static int by_kind_then_peak(const void *left, const void *right)
{
    const struct peer *a = left, *b = right;
    int order = compare_kinds(a, b);
    return order ? order : (a->peak < b->peak) - (a->peak > b->peak);
}

static void report(struct inquiry *inquiry, const struct peer *odd, const struct peer *median,
                   size_t count)
{
    double *excess = live_by_path(inquiry->view, odd->process, odd->peak_time), more;
    double *usual = live_by_path(inquiry->view, median->process, median->peak_time);
    for (size_t i = 0; i < inquiry->view->paths.count; i++)
        excess[i] -= usual[i];
    struct suspect *suspect = heaviest_suspect(inquiry, excess, &more);
    const char *function = suspect ? suspect->name : "";

    struct finding *finding =
        finding_add(inquiry->findings, "odd-one-out", SEVERITY_CRITICAL, 2 * odd->peak);
    finding->process = odd->process;
    finding->metric = METRIC_PEAK;
    finding_blame(inquiry, finding, suspect, excess);
    char *name = describe_process(inquiry_process(inquiry, odd->process));
    double times = odd->peak / median->peak;
    if (times < 1000)
        finding->bottleneck =
            xasprintf("%s holds %.*f times the median, in %s.", name, times < 10, times, function);
    else
        finding->bottleneck = xasprintf("%s holds %s more than the median, in %s.", name,
                                        BYTES(odd->peak - median->peak), function);
    finding->cause = xasprintf("%s holds %s more there than in a typical process: this one was "
                               "given more of the work, or takes a path that the others do not.",
                               function, BYTES(more));
    finding->fix = xasprintf("Check how the work is divided (a skewed partition or key, or a "
                             "process that gathers for the others), and whether %s frees on every "
                             "path.",
                             function);
    finding_add_evidence(finding, "Its heap peaked at %s. The median of %zu processes is %s.",
                         BYTES(odd->peak), count, BYTES(median->peak));
    finding_add_evidence(finding, "Its recording is %s.",
                         inquiry_process(inquiry, odd->process)->path);
    free(name);
    free(usual);
    free(excess);
}

/* `peers` are of one kind, largest first. */
static void compare_peers(struct inquiry *inquiry, const struct peer *peers, size_t count)
{
    const struct peer *median = &peers[count / 2];
    for (size_t i = 0; count >= FEWEST_PEERS && i < count / 2 && i < MOST_NAMED; i++) {
        double excess = peers[i].peak - median->peak;
        double noise = sqrt((peers[i].peak + median->peak) *
                            inquiry_process(inquiry, peers[i].process)->interval);
        if (peers[i].peak >= TIMES_THE_MEDIAN * median->peak &&
            excess >= fmax(LEAST_EXCESS, 4 * noise))
            report(inquiry, &peers[i], median, count);
    }
}

void find_odd_one_out(struct inquiry *inquiry)
{
    size_t count = inquiry->processes.count;
    if (count < FEWEST_PEERS)
        return;
    struct peer *peers = peers_of(inquiry);
    qsort(peers, count, sizeof *peers, by_kind_then_peak);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_kinds(&peers[first], &peers[end]) == 0)
            end++;
        compare_peers(inquiry, peers + first, end - first);
    }
    free(peers);
}
