/* The function that allocates or holds far more than the others, for a while or for good. */
#include "report/analysis/findings/block_sizes.h"
#include "report/analysis/rules/advice.h"

#include <math.h>

/* Some function leads in every program, so a hog must also be large. */
static const double SHARE = 0.4, SHARE_OF_ALL_HEAPS = 0.1;
static const double LEAST_HELD = 64 * MIB, LEAST_IN_ONE_PROCESS = 16 * MIB;
static const double LEAST_ALLOCATED = 100 * MIB, LEAST_A_SECOND = 10 * MIB;

/* A peak has passed if it stood this far above the heap's usual level. */
static const double PEAK_TO_USUAL = 2, LEAST_PEAK = 48 * MIB;

static bool dominates(const struct inquiry *inquiry, const struct suspect *suspect,
                      enum figure figure)
{
    return suspect->figures[figure] >= SHARE * inquiry->heap_totals[suspect->heap][figure] &&
           suspect->figures[figure] >= SHARE_OF_ALL_HEAPS * inquiry->totals[figure];
}

static const char *heap_words(enum heap heap)
{
    static const char *const WORDS[HEAP_COUNT] = {"the native heap",     "the mapped memory",
                                                  "the JavaScript heap", "the Java heap",
                                                  "the Python heap",     "the pools"};
    return WORDS[heap];
}

/* " It is called from main." The caller frees it. */
static char *callers_of(const struct finding *finding)
{
    const char *caller = finding_caller(finding);
    if (!caller)
        return xstrdup("");
    if (finding->paths.count == 1)
        return xasprintf(" It is called from %s.", caller);
    return xasprintf(" Several call paths reach it; the largest, through %s, has %s.", caller,
                     PERCENT(finding->paths.items[0].share, 1));
}

static void add_blocks(const struct inquiry *inquiry, struct finding *finding,
                       const struct suspect *suspect, enum figure figure)
{
    double blocks = suspect->figures[figure == FIGURE_LIVE ? FIGURE_LIVE_BLOCKS : FIGURE_BLOCKS];
    char *sizes = describe_sizes(inquiry, suspect, figure, true);
    if (blocks >= 0.5)
        finding_add_evidence(finding, "That is about %s block%s%s.", ABOUT(blocks),
                             blocks < 1.5 ? "" : "s", sizes);
    free(sizes);
}

static void report_allocator(struct inquiry *inquiry, struct suspect *suspect)
{
    const double *figures = suspect->figures;
    double bytes = figures[FIGURE_ALLOCATED];
    struct finding *finding = finding_add(inquiry->findings, "hog", SEVERITY_WARNING, bytes);
    finding->metric = METRIC_ALLOC;
    finding_blame(inquiry, finding, suspect, inquiry->paths[FIGURE_ALLOCATED]);
    char *callers = callers_of(finding);
    finding->bottleneck = xasprintf(
        "%s allocates %s, %s of all that is allocated on %s.", suspect->name, BYTES(bytes),
        PERCENT(bytes, inquiry->heap_totals[suspect->heap][FIGURE_ALLOCATED]),
        heap_words(suspect->heap));
    finding->cause =
        xasprintf("Much of that is %s and then allocated anew, which costs time.%s",
                  is_collected(suspect->heap) ? "left to the garbage collector" : "freed", callers);
    finding->fix =
        xstrdup("Reuse buffers between calls, or keep the result if the calls repeat the "
                "same work. If one call builds much, process the data piece by piece.");
    finding_name_callee(inquiry, finding, suspect, inquiry->paths[FIGURE_ALLOCATED]);
    add_blocks(inquiry, finding, suspect, FIGURE_ALLOCATED);
    if (inquiry->seconds > 0)
        finding_add_evidence(finding,
                             is_collected(suspect->heap)
                                 ? "With garbage, it had %s live at the heap's peak, and %s %s."
                                 : "It held %s at the heap's peak, and %s %s.",
                             BYTES(figures[FIGURE_AT_PEAK]), BYTES(figures[FIGURE_LIVE]),
                             inquiry_end(inquiry));
    free(callers);
}

static void report_holder(struct inquiry *inquiry, struct suspect *suspect, enum figure figure)
{
    double bytes = suspect->figures[figure];
    const char *advice = runtime_advice(suspect->name);
    struct finding *finding =
        finding_add(inquiry->findings, "hog", advice ? SEVERITY_NOTE : SEVERITY_WARNING, bytes);
    finding->metric = figure == FIGURE_LIVE ? METRIC_LIVE : METRIC_PEAK;
    finding_blame(inquiry, finding, suspect, inquiry->paths[figure]);
    char *callers = callers_of(finding);
    finding->bottleneck = xasprintf(
        is_collected(suspect->heap) ? "%s has %s live or not yet collected, %s of %s%s."
                                    : "%s holds %s, %s of %s%s.",
        suspect->name, BYTES(bytes), PERCENT(bytes, inquiry->heap_totals[suspect->heap][figure]),
        heap_words(suspect->heap), figure == FIGURE_LIVE ? "" : " at its peak");
    finding->cause = xasprintf("It keeps what it allocates in memory all at once%s.%s",
                               is_collected(suspect->heap)
                                   ? ", or leaves it as garbage that has not been collected yet"
                                   : "",
                               callers);
    finding->fix =
        xstrdup(advice
                    ?: advice_on_holding(inquiry->view,
                                         heaviest_path(inquiry, suspect, inquiry->paths[figure])));
    if (figure == FIGURE_LIVE)
        add_blocks(inquiry, finding, suspect, FIGURE_LIVE);
    array_each(lookalike, &inquiry->leaks->lookalikes)
        if (strcmp(lookalike->label, suspect->name) == 0)
            finding_add_evidence(finding, "It does not look like a leak: %s.", lookalike->reason);
    free(callers);
}

static bool allocates_too_much(const struct inquiry *inquiry, const struct suspect *suspect)
{
    double bytes = suspect->figures[FIGURE_ALLOCATED];
    /* Quick temporaries matter only in the amounts that the churn rule asks for. */
    if (suspect->busy || runtime_advice(suspect->name) ||
        (mostly_churns(suspect) && !is_collected(suspect->heap)))
        return false;
    return dominates(inquiry, suspect, FIGURE_ALLOCATED) &&
           bytes >= fmax(LEAST_ALLOCATED, LEAST_A_SECOND * inquiry->seconds) &&
           bytes > 1.5 * fmax(suspect->figures[FIGURE_AT_PEAK],
                              suspect->figures[FIGURE_LIVE] + suspect->figures[FIGURE_GONE]);
}

/* Enough workers add up to any size. */
static bool is_large_in_some_process(const struct inquiry *inquiry, const struct suspect *suspect)
{
    double bytes = inquiry->processes.count == 1 ? INFINITY : 0;
    for (size_t i = 0; i < inquiry->processes.count && bytes < LEAST_IN_ONE_PROCESS; i++)
        bytes = allocated_in(inquiry, inquiry->processes.items[i], suspect, NULL);
    return bytes >= LEAST_IN_ONE_PROCESS;
}

/* Beside a leak, a cache that has levelled off is no second fault. */
static bool is_steady_beside_a_leak(const struct inquiry *inquiry, const struct suspect *suspect)
{
    array_each(lookalike, &inquiry->leaks->lookalikes) {
        if (inquiry->leaks->found.count > 0 && strcmp(lookalike->label, suspect->name) == 0 &&
            !runtime_advice(suspect->name) && lookalike->live >= LEAST_HELD &&
            held_figure(suspect) == FIGURE_LIVE) {
            findings_add_remark(inquiry->findings, "%s has %s live, but does not leak: %s.",
                                suspect->name, BYTES(lookalike->live), lookalike->reason);
            return true;
        }
    }
    return false;
}

/* A site that collections keep emptying holds nothing, however high its garbage piles up. */
static bool is_garbage(const struct inquiry *inquiry, const struct suspect *suspect)
{
    const struct view *view = inquiry->view;
    double live = 0, highest = 0;
    bool was_emptied = false;
    if (!is_collected(suspect->heap))
        return false;
    array_each(moment, &view->moments) {
        if (moment->tick == NONE || moment->end > view->at)
            continue;
        bool frees = false;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (&inquiry->suspects.items[inquiry->suspect_of[at.path]] != suspect)
                continue;
            live += change_sign(at.change) * at.change->amount->bytes;
            frees |= at.change->kind != CHANGE_ALLOCATED;
        }
        highest = fmax(highest, live);
        was_emptied = frees ? live < highest / 2 : was_emptied;
    }
    /* One that was built once and then dropped was held all the same. */
    return was_emptied && suspect->figures[FIGURE_ALLOCATED] > 1.25 * highest;
}

void find_hogs(struct inquiry *inquiry)
{
    array_each(suspect, &inquiry->suspects) {
        enum figure figure = held_figure(suspect);
        bool allocates = allocates_too_much(inquiry, suspect);
        bool holds = suspect->findings == suspect->busy && suspect->figures[figure] >= LEAST_HELD &&
                     dominates(inquiry, suspect, figure) && !is_garbage(inquiry, suspect);
        if ((!allocates && !holds) || !is_large_in_some_process(inquiry, suspect) ||
            is_steady_beside_a_leak(inquiry, suspect))
            continue;
        if (allocates)
            report_allocator(inquiry, suspect);
        else
            report_holder(inquiry, suspect, figure);
    }
}

void find_passing_peak(struct inquiry *inquiry)
{
    double peak = inquiry->totals[FIGURE_AT_PEAK], usual = inquiry->totals[FIGURE_USUAL], extra;
    if (peak < PEAK_TO_USUAL * usual || peak - usual < LEAST_PEAK ||
        inquiry->totals[FIGURE_LIVE] > (peak + usual) / 2)
        return;
    double *excess = xcalloc(inquiry->view->paths.count, sizeof *excess);
    for (size_t i = 0; i < inquiry->view->paths.count; i++)
        excess[i] = inquiry->paths[FIGURE_AT_PEAK][i] - inquiry->paths[FIGURE_USUAL][i];
    struct suspect *suspect = heaviest_suspect(inquiry, excess, &extra);
    /* A collected heap's peaks are mostly garbage, of which the hog rule tells the source. */
    if (suspect && suspect->findings == suspect->busy && !is_collected(suspect->heap) &&
        !runtime_advice(suspect->name)) {
        struct finding *finding = finding_add(inquiry->findings, "peak", SEVERITY_WARNING, extra);
        finding->metric = METRIC_PEAK;
        finding_blame(inquiry, finding, suspect, excess);
        finding->bottleneck =
            xasprintf("The heap has a passing peak of %s, against a usual %s; %s adds the most.",
                      BYTES(peak), BYTES(usual), suspect->name);
        finding->cause = xasprintf("%s holds %s more than usual for a short while. The memory "
                                   "limit must fit that moment, though the memory is freed later.",
                                   suspect->name, BYTES(extra));
        finding->fix = xstrdup("Work in smaller batches or as a stream, and free each stage's data "
                               "before the next one is built.");
        finding_add_evidence(finding, "The peak came %s %s.", DURATION(inquiry->peak_time),
                             time_origin_words(inquiry));
        finding_add_evidence(finding, "By the end the heap was down to %s.",
                             BYTES(inquiry->totals[FIGURE_LIVE]));
    }
    free(excess);
}

void find_largest_share(struct inquiry *inquiry)
{
    findings_add_remark(inquiry->findings, "The input's values have no unit, so only their shares "
                                           "were looked at.");
    double value, total = inquiry->totals[FIGURE_ALLOCATED];
    struct suspect *suspect = heaviest_suspect(inquiry, inquiry->paths[FIGURE_ALLOCATED], &value);
    if (!suspect || value < SHARE * total)
        return;
    struct finding *finding = finding_add(inquiry->findings, "hog", SEVERITY_WARNING, value);
    finding->metric = METRIC_ALLOC;
    finding_blame(inquiry, finding, suspect, inquiry->paths[FIGURE_ALLOCATED]);
    char *callers = callers_of(finding);
    finding->bottleneck =
        xasprintf("%s accounts for %s of the profile.", suspect->name, PERCENT(value, total));
    finding->cause =
        xasprintf("More of the profile ends in it than in any other function.%s", callers);
    finding->fix = xstrdup("Start here: call it less often, or have it do less each time.");
    finding_add_evidence(finding, "It has %s of %s.", COUNT(value), COUNT(total));
    free(callers);
}
