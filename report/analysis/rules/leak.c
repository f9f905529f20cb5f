/* Steady growth, and the time left until a limit. */
#include "report/analysis/findings/holders_command.h"
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/findings/leak_words.h"
#include "report/analysis/growth/survival.h"
#include "report/analysis/rules/advice.h"

#include <math.h>

enum { MOST_LEAKS = 10, MOST_UNDECIDED = 3 };

static const double DAY = 86400;

/* A smaller leak that meets no limit within a day ranks with the other findings. */
static const double CRITICAL_GROWTH = 16 * MIB;

static bool has_lasted(const struct inquiry *inquiry, const struct leak *leak)
{
    return !inquiry->leaks->undated && leak->until - leak->since >= LASTING_SECONDS;
}

static bool is_lost(const struct inquiry *inquiry, const struct leak *leak)
{
    return lost_of_leak(inquiry->view, inquiry->lost, leak) > leak->growth / 2;
}

static bool is_one_buffer(const struct suspect *suspect)
{
    return suspect && suspect->figures[FIGURE_REALLOCATED] > suspect->figures[FIGURE_ALLOCATED] / 3;
}

static bool frees_little(const struct inquiry *inquiry, const struct leak *leak,
                         const struct suspect *suspect)
{
    struct totals *totals = view_totals(leak->view, leak->process,
                                        fmin(leak->until, leak->view->lives[leak->process].end));
    double spare = 0;
    for (size_t i = 0; i < leak->view->paths.count; i++)
        if (&inquiry->suspects.items[inquiry->suspect_of[i]] == suspect && leak_is_on_path(leak, i))
            spare += 0.1 * totals[i].allocated.bytes - totals[i].freed.bytes;
    free(totals);
    return spare > 0;
}

/* `suspect` is NULL for a mapping that the inquiry's view hides. */
static char *cause_of(const struct inquiry *inquiry, const struct leak *leak,
                      const struct suspect *suspect)
{
    if (runtime_advice(leak->function))
        return xstrdup("The runtime's own use of memory keeps growing.");
    if (leak_is_of_chunks(leak))
        return xasprintf("A pool keeps taking memory in %s, far more than its live blocks need. It "
                         "neither reuses that nor gives it back.",
                         leak->function);
    if (!suspect || leak->heap == HEAP_MMAP)
        return xasprintf("%s keeps mapping memory, which is written to and stays mapped.",
                         leak->function);
    if (is_lost(inquiry, leak))
        return xstrdup(LOST_CAUSE);
    if (leak->spread_over)
        return xasprintf("Many of the functions that %s calls each leave a little behind.",
                         leak->function);
    if (is_one_buffer(suspect))
        return xasprintf("%s keeps enlarging a buffer, and never empties it.", leak->function);
    if (is_collected(leak->heap))
        return xasprintf("Objects that %s creates stay reachable, so the garbage collector cannot "
                         "free them.",
                         leak->function);
    if (leak->freed_at_exit)
        return xasprintf("What %s allocates is kept until the program exits, so the heap grows for "
                         "as long as it runs.",
                         leak->function);
    if (leak->heap == HEAP_PYTHON)
        return xasprintf(
            "Objects that %s creates stay alive: something refers to them, unless they "
            "are in cycles, which gc.collect() would free.",
            leak->function);
    return xasprintf("%s keeps allocating, and %s of what it allocates is never freed.",
                     leak->function, frees_little(inquiry, leak, suspect) ? "all or most" : "part");
}

static void add_stretch(const struct inquiry *inquiry, struct finding *finding,
                        const struct leak *leak)
{
    finding_add_evidence(finding, "It grew from %s %s until %s.", DURATION(leak->since),
                         time_origin_words(inquiry), DURATION(leak->until));
}

static void add_evidence(const struct inquiry *inquiry, struct finding *finding,
                         const struct leak *leak)
{
    if (leak->heap == HEAP_MMAP)
        finding_add_evidence(finding, "It %s %s mapped, and added %s to the resident memory.",
                             leak->has_ended ? "had" : "has", BYTES(leak->live),
                             BYTES(leak->growth));
    else if (leak->view)
        finding_add_evidence(finding, "It grew by %s%s%s, and %s %s%s.", BYTES(leak->growth),
                             leak->growth_error > 0 ? ", give or take " : "",
                             leak->growth_error > 0 ? BYTES(leak->growth_error) : "",
                             leak->has_ended ? "held" : "holds", BYTES(leak->live),
                             leak->has_ended ? " when it ended" : "");
    else
        finding_add_evidence(finding,
                             "The kernel's count grew by %s more than the heaps and "
                             "mappings did.",
                             BYTES(leak->growth));
    if (leak->unwritten_share > 0)
        finding_add_evidence(finding, "Only %s of that is resident%s.",
                             PERCENT(1 - leak->unwritten_share, 1),
                             has_outlook(leak) ? ", and the forecasts count no more" : "");
    char *parts = leak_parts_text(leak);
    if (parts)
        array_push(&finding->evidence, parts);
    if (inquiry->leaks->undated)
        return;
    add_stretch(inquiry, finding, leak);
    if (!has_lasted(inquiry, leak) && !is_lost(inquiry, leak))
        finding_add_evidence(finding,
                             "That is too short to rule out a cache that is still filling.");
    if (leak->restarts > 0)
        finding_add_evidence(finding,
                             "It began anew with each restart. Those figures are of the %s.",
                             leak->has_ended ? "worst stretch" : "processes that run");
    if (leak->replaced_after > 0)
        finding_add_evidence(finding, REPLACED_CAVEAT, DURATION(leak->replaced_after));
    if (has_outlook(leak))
        finding_add_evidence(finding, "At this rate it adds %s an hour.",
                             BYTES(resident_rate(leak) * 3600));
    if (leak->limit_name)
        finding_add_evidence(finding, "It would reach %s, %s, in %s.", leak->limit_name,
                             BYTES(leak->limit), DURATION(leak->seconds_to_limit));
}

/* Names the function, and returns its suspect if the inquiry has one. */
static struct suspect *set_place(struct inquiry *inquiry, struct finding *finding,
                                 const struct leak *leak)
{
    finding->process = leak->process;
    finding->is_shared = leak->process_count > 1;
    finding->whose = leak_whose(inquiry->view, inquiry->leaks, leak);
    if (!leak->view)
        return NULL;
    finding_set_place(finding, leak->view, leak->path, leak->step);
    finding_add_path(finding, leak->view, leak->path, leak->step, leak->path_growth,
                     leak->path_growth / leak->growth);
    for (const struct leak_part *way = leak->other_ways; way < leak->other_ways + MOST_OTHER_WAYS;
         way++)
        if (way->growth >= LEAST_WAY_SHARE)
            finding_add_path(finding, way->view, way->path, way->step, way->growth * leak->growth,
                             way->growth);
    if (leak->view->selection.by)
        finding_add_evidence(finding, "Its largest path is in %s.",
                             step_name(leak->view, leak->view->paths.items[leak->path].steps));
    return leak->view == inquiry->view ? &inquiry->suspects.items[inquiry->suspect_of[leak->path]]
                                       : NULL;
}

/* Whether most steps of its trend rise, from the first that does to the last. */
static bool rises_steadily(const struct leak *leak)
{
    size_t first = 0, last = 0, rises = 0;
    for (size_t i = 1; i < TREND_POINTS; i++) {
        if (leak->trend[i] > leak->trend[i - 1]) {
            first = first ?: i;
            last = i;
            rises++;
        }
    }
    return 2 * rises > last - first;
}

static char *pace_of(const struct inquiry *inquiry, const struct leak *leak)
{
    return inquiry->leaks->undated
               ? xasprintf("by %s with each snapshot", BYTES(leak->bytes_per_second))
               : xasprintf(rises_steadily(leak) ? "steadily, by %s" : "by %s on average",
                           RATE(leak->bytes_per_second));
}

static void explain_site(const struct inquiry *inquiry, struct finding *finding,
                         const struct leak *leak, const struct suspect *suspect)
{
    const struct view *view = leak->view;
    const struct resource *resource =
        fills_a_pool(view, leak->path) ? NULL : resource_of(view, leak->path);
    finding->cause = resource ? xasprintf("%s keeps creating %s. %s", leak->function,
                                          resource->things, resource->cause)
                              : cause_of(inquiry, leak, suspect);
    const char *fix = resource ? resource->fix : runtime_advice(leak->function);
    enum keeping keeping = is_one_buffer(suspect) ? KEPT_IN_ONE_BUFFER
                           : leak->freed_at_exit  ? KEPT_UNTIL_EXIT
                                                  : KEPT_FOR_GOOD;
    if (leak_is_of_chunks(leak))
        fix =
            "Free a pool's chunks when it is destroyed, and use them again after a reset. If many "
            "pools each keep a few blocks, give them smaller chunks.";
    if (is_lost(inquiry, leak))
        fix = fix ?: LOST_FIX;
    fix = fix ?: advice_on_leak(view, leak->path, keeping);
    char *command = holders_command_for(view, leak->process, leak->heap);
    finding->fix =
        command ? xasprintf("%s" HOLDERS_ADVICE "%s: %s", fix,
                            is_collected(leak->heap) ? "" : ", or whether it is lost", command)
                : xstrdup(fix);
    free(command);
}

static void explain_threads(struct finding *finding, const struct leak *leak,
                            const struct leaked_threads *threads, const char *pace)
{
    finding->bottleneck = xasprintf("%s leaks threads: it has left %s behind, and memory grows %s.",
                                    leak->label, COUNT(threads->count), pace);
    static const char *const FATES[] = {
        [THREADS_RUN] = "never end, and each keeps its stack",
        [THREADS_AWAIT_JOIN] = "have ended, but each keeps its stack until it is joined",
        [THREADS_DO_EITHER] = "never end or are never joined, and each keeps its stack",
    };
    finding->cause =
        xasprintf("The threads that %s starts %s.", leak->function, FATES[threads->fate]);
    finding->fix = xstrdup(advice_on_threads(threads));
}

static void report(struct inquiry *inquiry, const struct leak *leak)
{
    bool critical = leak->growth >= CRITICAL_GROWTH || leak->seconds_to_limit < DAY;
    struct finding *finding = finding_add(
        inquiry->findings, "leak", critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, leak->growth);
    struct suspect *suspect = set_place(inquiry, finding, leak);
    array_each(part, &leak->parts) {
        if (part->view != inquiry->view)
            continue;
        struct suspect *guilty = &inquiry->suspects.items[inquiry->suspect_of[part->path]];
        guilty->findings++;
        guilty->leak = inquiry->findings->list.count;
    }
    char *pace = pace_of(inquiry, leak);
    struct leaked_threads threads = leaked_threads_of(leak);
    if (threads.count > 0) {
        explain_threads(finding, leak, &threads, pace);
    } else if (leak->view) {
        finding->bottleneck =
            xasprintf(leak->keeper_is_unknown && !runtime_advice(leak->function)
                          ? "Objects from %s leak, by an unknown keeper: their memory grows %s."
                      : leak->has_library_parts && !leak->keeper_is_unknown
                          ? "%s leaks: with the libraries' objects that survive "
                            "beside its own, memory grows %s."
                          : "%s leaks: its memory grows %s.",
                      leak->label, pace);
        explain_site(inquiry, finding, leak, suspect);
    } else {
        finding->bottleneck = xasprintf(
            "The process's resident memory grows %s, and no function's allocations explain it.",
            pace);
        finding->cause = xstrdup(leak->cause);
        finding->fix = xstrdup(leak->next_step);
    }
    free(pace);
    add_evidence(inquiry, finding, leak);
}

static void report_undecided(struct inquiry *inquiry, const struct leak *leak)
{
    struct finding *finding =
        finding_add(inquiry->findings, "undecided", SEVERITY_NOTE, leak->growth);
    set_place(inquiry, finding, leak);
    finding->bottleneck =
        xasprintf("%s grew by %s, and this run cannot tell whether that is a leak.",
                  leak->view ? leak->label : "The process's resident memory", BYTES(leak->growth));
    finding->cause = xstrdup(leak->doubt);
    finding->fix =
        xstrdup(leak->may_be_garbage ? "While the process runs, use `heapprof leaks PID --collect`."
                : leak->view         ? "If it is a cache or a queue, check that it has a bound. "
                                       "Else record for longer, under the usual load."
                                     : leak->next_step);
    if (!inquiry->leaks->undated)
        add_stretch(inquiry, finding, leak);
    char *parts = leak_parts_text(leak);
    if (parts)
        array_push(&finding->evidence, parts);
    if (!leak->view)
        finding_add_evidence(finding, "%s", leak->cause);
}

void find_leaks(struct inquiry *inquiry)
{
    const struct leaks *leaks = inquiry->leaks;
    for (size_t i = 0; i < leaks->found.count && i < MOST_LEAKS; i++)
        report(inquiry, &leaks->found.items[i]);
    if (leaks->found.count > MOST_LEAKS)
        findings_add_remark(inquiry->findings, "`heapprof leaks` lists %zu smaller leaks too.",
                            leaks->found.count - MOST_LEAKS);
    for (size_t i = 0; i < leaks->undecided.count && i < MOST_UNDECIDED; i++)
        report_undecided(inquiry, &leaks->undecided.items[i]);
}
