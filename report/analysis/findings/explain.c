/* Runs the rules, and says what was looked at. */
#include "report/analysis/rules/holders.h"
#include "report/analysis/rules/out_of_memory.h"
#include "report/base/progress.h"

/* The most particular come first: a later rule does not repeat what an earlier one has said. */
static rule *const RULES[] = {
    find_out_of_memory,  find_leaks,           find_lost,
    find_exhaustion,     find_odd_one_out,     find_unclosed,
    find_regrowth,       find_churn,           find_passing_peak,
    find_hogs,           find_collection_time, find_fragmentation,
    find_huge_pages,     find_mappings,        find_unused_chunks,
    find_swapping,       find_disk_waits,      name_leaked_types,
    find_unseen_runtime,
};

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int failed = (strcmp(b->rule, OUT_OF_MEMORY) == 0) - (strcmp(a->rule, OUT_OF_MEMORY) == 0);
    if (failed)
        return failed;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strcmp(a->bottleneck, b->bottleneck);
}

/* Growth can end a process, and allocating much only slows it. So even growth that is small, or
 * undecided, moves ahead of the first finding about that. */
static void put_growth_before_volume(struct findings *findings)
{
    struct finding *volume = NULL;
    array_each(finding, &findings->list) {
        if (!volume && metric_is_cumulative(finding->metric)) {
            volume = finding;
        } else if (volume && (strcmp(finding->rule, "leak") == 0 ||
                              strcmp(finding->rule, "undecided") == 0)) {
            struct finding growth = *finding;
            memmove(volume + 1, volume, (finding - volume) * sizeof *volume);
            *volume++ = growth;
        }
    }
}

static void remark_on_largest(const struct inquiry *inquiry)
{
    bool allocated = inquiry->totals[FIGURE_ALLOCATED] > 0;
    const struct view *view = inquiry->view;
    struct path_bytes *paths = view_bytes(view, view->at);
    double *owned = xcalloc(view->names.count, sizeof *owned), bytes = 0, of_runtime = 0, all = 0;
    for (uint32_t i = 0; i < view->paths.count; i++)
        owned[owner_step(view, i)->name] += allocated ? paths[i].allocated : paths[i].live;
    const char *largest = NULL;
    for (size_t i = 0; i < view->names.count; i++) {
        all += owned[i];
        if (runtime_advice(view->names.items[i].label)) {
            of_runtime += owned[i];
        } else if (owned[i] > bytes) {
            bytes = owned[i];
            largest = view->names.items[i].label;
        }
    }
    free(owned);
    free(paths);
    const char *does = allocated ? "allocates" : "holds";
    if (largest)
        findings_add_remark(inquiry->findings, "%s %s the most%s: %s (%s).", largest, does,
                            of_runtime > bytes ? " of the program's functions" : "", BYTES(bytes),
                            PERCENT(bytes, all));
    if (of_runtime > bytes)
        findings_add_remark(inquiry->findings,
                            "The runtime %s %s with none of your functions on the stack.", does,
                            BYTES(of_runtime));
}

static void add_remarks(const struct inquiry *inquiry)
{
    const double *totals = inquiry->whole;
    const struct leaks *leaks = inquiry->leaks;
    if (inquiry->view->sums_ended)
        findings_add_remark(inquiry->findings,
                            "In %s, %s was allocated. The heaps of the processes that lived at one "
                            "time peaked at about %s together%s.",
                            DURATION(inquiry->seconds), BYTES(totals[FIGURE_ALLOCATED]),
                            BYTES(totals[FIGURE_AT_PEAK]),
                            inquiry->view->heaps >> HEAP_MMAP & 1 ? "" : ", without mappings");
    else if (inquiry->seconds > 0)
        findings_add_remark(inquiry->findings,
                            "In %s, %s was allocated. The heap peaked at about %s and was %s %s.",
                            DURATION(inquiry->seconds), BYTES(totals[FIGURE_ALLOCATED]),
                            BYTES(totals[FIGURE_AT_PEAK]), BYTES(totals[FIGURE_LIVE]),
                            inquiry_end(inquiry));
    if (leaks->chunks)
        findings_add_remark(
            inquiry->findings,
            "In the heap, pools count by their live blocks, and not by their chunks.");
    double absent = totals[FIGURE_AT_PEAK] - inquiry->totals[FIGURE_AT_PEAK];
    if (absent > 0.1 * totals[FIGURE_AT_PEAK] && absent > MIB)
        findings_add_remark(inquiry->findings,
                            "%s of the peak was never written, or was given back. It takes no "
                            "memory, and no forecast counts it.",
                            BYTES(absent));
    if (inquiry->findings->list.count == 0)
        remark_on_largest(inquiry);
    if (leaks->unjudged) {
        findings_add_remark(inquiry->findings, "%s: %s.",
                            inquiry->lost->was_asked ? "Growth was not judged"
                                                     : "Leaks were not looked for",
                            leaks->unjudged);
    } else if (leaks->found.count + leaks->undecided.count == 0 || leaks->unaccounted) {
        char *scope = leaks_scope(leaks);
        findings_add_remark(inquiry->findings, "%s%s",
                            leaks->found.count + leaks->undecided.count > 0 ? ""
                            : leaks->unseen      ? "Nothing that is seen keeps growing. "
                            : leaks->unaccounted ? "No function's memory keeps growing. "
                                                 : "Nothing keeps growing. ",
                            scope);
        free(scope);
    }
}

bool view_is_unitless(const struct view *view)
{
    array_each(process, &view->processes)
        if (view->profile->processes.items[*process].unitless)
            return true;
    return false;
}

void explain_view(const struct view *view, const struct leaks *leaks, struct findings *findings)
{
    PROGRESS("Looking for causes");
    *findings = (struct findings){0};
    struct inquiry inquiry;
    inquiry_open(&inquiry, view);
    struct lost lost;
    lost_find(view, NULL, &lost);
    inquiry.lost = &lost;
    inquiry.leaks = leaks;
    inquiry.findings = findings;
    if (view_is_unitless(view)) {
        find_largest_share(&inquiry);
    } else if (shows_holders(view) && leaks->found.count == 0) {
        find_lost_and_held(&inquiry);
    } else {
        for (size_t i = 0; i < COUNT_OF(RULES); i++) {
            progress_at(i, COUNT_OF(RULES));
            RULES[i](&inquiry);
        }
        add_remarks(&inquiry);
    }
    array_each(finding, &findings->list) {
        if (inquiry.processes.count == 1)
            finding->pid = view_process(view, inquiry.processes.items[0])->pid;
        else if (finding->process != NONE) {
            finding->pid = view_process(view, finding->process)->pid;
            finding->whose =
                finding->whose ?: describe_process(view_process(view, finding->process));
        }
    }
    array_sort(&findings->list, worst_first);
    put_growth_before_volume(findings);
    inquiry_close(&inquiry);
    lost_free(&lost);
}
