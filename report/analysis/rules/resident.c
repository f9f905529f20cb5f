/* Resident memory that the live heap does not account for. */
#include "report/analysis/findings/holders_command.h"
#include "report/analysis/process/residency.h"
#include "report/analysis/rules/advice.h"
#include "report/analysis/rules/pinning.h"
#include "report/profile/residence.h"

#include <math.h>

static const double LEAST_FREE = 48 * MIB, FREE_SHARE = 0.4, FREE_SHARE_IN_ARENAS = 0.15;
static const double LEAST_MAPPED = 128 * MIB, MAPPED_SHARE = 0.5;

enum { MANY_ARENAS = 8 };

/* For each of the inquiry's processes. One without a reading has all zeros. */
static const struct residency *residencies_of(struct inquiry *inquiry)
{
    if (inquiry->residencies)
        return inquiry->residencies;
    struct residency *next = xcalloc(inquiry->processes.count, sizeof *next);
    inquiry->residencies = next;
    array_each(index, &inquiry->processes)
        residency_at(inquiry->view->profile, inquiry_process(inquiry, *index),
                     inquiry_time_in(inquiry, *index), next++);
    return inquiry->residencies;
}

/* The process in which a part is largest, or NONE. */
static uint32_t most_of(struct inquiry *inquiry, enum resident_part part, struct residency *most)
{
    const struct residency *residencies = residencies_of(inquiry);
    uint32_t found = NONE;
    *most = (struct residency){0};
    for (size_t i = 0; i < inquiry->processes.count; i++) {
        if (residencies[i].parts[part] > most->parts[part]) {
            found = inquiry->processes.items[i];
            *most = residencies[i];
        }
    }
    return found;
}

static double glibc_arenas(const struct process *process)
{
    const char *allocator = process_fact(process, FACT_ALLOCATOR);
    double arenas = 0;
    array_each(reading, &process->vitals)
        if (vitals_has(reading, VITAL_ALLOCATOR_ARENAS))
            arenas = fmax(arenas, reading->value[VITAL_ALLOCATOR_ARENAS]);
    return allocator && strcmp(allocator, "glibc") == 0 ? arenas : 0;
}

static void explain_arenas(struct finding *finding, const struct process *process, double arenas)
{
    finding->rule = "arenas";
    finding->cause = xasprintf("glibc's malloc has spread the threads over %s arenas. Each keeps "
                               "its own freed memory, which the others cannot reuse.",
                               COUNT(arenas));
    finding->fix = advice_on_arenas(process);
}

/* How many more of its blocks there may well be than the samples say. */
static double unsampled_blocks(const struct inquiry *inquiry, const struct finding *finding,
                               const struct suspect *suspect)
{
    const double samples = 3, interval = inquiry_process(inquiry, finding->process)->interval;
    return samples * interval * suspect->figures[FIGURE_LIVE_BLOCKS] /
           fmax(suspect->figures[FIGURE_LIVE], 1);
}

/* Each block keeps at most the page that it is on. */
static void blame_pinning(struct inquiry *inquiry, struct finding *finding, double unused)
{
    const double page = 4096;
    double *pinned = pinning_blocks(inquiry, finding->process), blocks = 0;
    for (uint32_t i = 0; i < inquiry->view->paths.count; i++)
        blocks += pinned[i];
    double each = blocks > 0 ? fmin(page, unused / blocks) : 0, bytes;
    for (uint32_t i = 0; i < inquiry->view->paths.count; i++)
        pinned[i] *= each;
    struct suspect *suspect = heaviest_suspect(inquiry, pinned, &bytes);
    finding_blame(inquiry, finding, suspect, pinned);
    if (suspect)
        finding_add_evidence(finding,
                             "About %s blocks of %s were allocated among those that are now "
                             "freed, and can pin up to %s.",
                             ABOUT(bytes / each), suspect->name, BYTES(bytes));
    finding->cause =
        suspect ? xasprintf("This is fragmentation: blocks of %s that are still live lie scattered "
                            "among the freed ones, and keep those pages from being given back.",
                            suspect->name)
                : xstrdup("The allocator has not given the freed pages back. No sampled block is "
                          "still live among them; a smaller --interval may show some.");
    finding->fix =
        suspect && page * (blocks + unsampled_blocks(inquiry, finding, suspect)) > unused / 2
            ? advice_on_pinning(inquiry->view, heaviest_path(inquiry, suspect, pinned))
            : advice_on_free_pages(inquiry_process(inquiry, finding->process));
    free(pinned);
}

static void explain_fragmentation(struct inquiry *inquiry, struct finding *finding, double unused)
{
    double *released = xcalloc(inquiry->view->paths.count, sizeof *released), bytes;
    for (uint32_t i = 0; i < inquiry->view->paths.count; i++)
        if (path_heap(inquiry->view, i) == HEAP_MALLOC)
            released[i] = inquiry->paths[FIGURE_AT_PEAK][i] - inquiry->paths[FIGURE_LIVE][i];
    const struct suspect *freer = heaviest_suspect(inquiry, released, &bytes);
    if (freer)
        finding_add_evidence(finding, "%s of what %s allocated has been freed since the peak.",
                             BYTES(bytes), freer->name);
    blame_pinning(inquiry, finding, unused);
    char *command = holders_command_for(inquiry->view, finding->process, HEAP_MALLOC);
    if (command)
        finding_add_evidence(finding, "`%s` measures what is pinned, page by page.", command);
    free(command);
    free(released);
}

void find_fragmentation(struct inquiry *inquiry)
{
    struct residency residency;
    uint32_t index = most_of(inquiry, RESIDENT_ALLOCATOR_FREE, &residency);
    if (index == NONE)
        return;
    const struct process *process = inquiry_process(inquiry, index);
    double unused = residency.parts[RESIDENT_ALLOCATOR_FREE], arenas = glibc_arenas(process);
    double share = arenas >= MANY_ARENAS ? FREE_SHARE_IN_ARENAS : FREE_SHARE;
    if (unused < fmax(LEAST_FREE, share * residency.resident))
        return;

    struct finding *finding =
        finding_add(inquiry->findings, "fragmentation", SEVERITY_WARNING, 1.25 * unused);
    finding->process = index;
    finding->bottleneck = xasprintf("The allocator keeps %s of freed memory, %s of what the "
                                    "process has resident.",
                                    BYTES(unused), PERCENT(unused, residency.resident));
    finding_add_evidence(finding, "Resident memory is %s, while the live heap is %s.",
                         BYTES(residency.resident), BYTES(residency.live));
    if (residency.free_is_estimated)
        finding_add_evidence(finding,
                             "The free memory is an estimate, from what else is resident.");
    if (arenas >= MANY_ARENAS)
        explain_arenas(finding, process, arenas);
    else
        explain_fragmentation(inquiry, finding, unused);
}

static double *resident_in(const struct inquiry *inquiry, const struct view *view, uint32_t process)
{
    double time = view_process_offset(view, process) + inquiry_time_in(inquiry, process);
    return live_by_path(view, process, fmin(view->at, time));
}

/* Of one heap, or with HEAP_COUNT of all. The view may be NULL. */
static double resident_sum(const struct inquiry *inquiry, const struct view *view, uint32_t process,
                           enum heap heap)
{
    double *resident = view ? resident_in(inquiry, view, process) : NULL, sum = 0;
    for (uint32_t path = 0; view && path < view->paths.count; path++)
        sum += heap == HEAP_COUNT || path_heap(view, path) == heap ? resident[path] : 0;
    free(resident);
    return sum;
}

/* Names the function that has the most resident in a view, and returns its path, or NONE. */
static uint32_t blame_mapper(const struct inquiry *inquiry, const struct view *view,
                             struct finding *finding, double mapped)
{
    if (!view || view->paths.count == 0)
        return NONE;
    double *resident = resident_in(inquiry, view, finding->process);
    double *by_name = xcalloc(view->names.count, sizeof *by_name);
    for (uint32_t path = 0; path < view->paths.count; path++)
        by_name[owner_step(view, path)->name] += resident[path];
    uint32_t best = 0;
    for (uint32_t path = 1; path < view->paths.count; path++) {
        double lead = by_name[owner_step(view, path)->name] - by_name[owner_step(view, best)->name];
        best = (lead ?: resident[path] - resident[best]) > 0 ? path : best;
    }
    double bytes = by_name[owner_step(view, best)->name];
    if (bytes >= MAPPED_SHARE * mapped &&
        process_has_residence(view_process(view, finding->process))) {
        finding->metric = METRIC_RESIDENT;
        finding_set_place(finding, view, best, path_owner(view, best));
        finding_add_path(finding, view, best, path_owner(view, best), resident[best],
                         resident[best] / bytes);
        finding_add_evidence(finding, "%s %s %s of it.", finding->label,
                             path_heap(view, best) == HEAP_MMAP ? "mapped" : "allocated",
                             BYTES(bytes));
    } else {
        best = NONE;
    }
    free(resident);
    free(by_name);
    return best;
}

/* Whether an earlier finding is about most of these bytes. */
static bool is_told_already(const struct inquiry *inquiry, double bytes)
{
    array_each(finding, &inquiry->findings->list)
        if (strcmp(finding->rule, "huge-pages") == 0)
            return true;
    double leaked = 0;
    array_each(leak, &inquiry->leaks->found)
        leaked +=
            leak->view && leak->heap == HEAP_MMAP && !leak_is_of_chunks(leak) ? leak->growth : 0;
    return leaked >= MAPPED_SHARE * bytes;
}

void find_mappings(struct inquiry *inquiry)
{
    struct residency residency;
    if (inquiry->view->heaps & 1U << HEAP_MMAP)
        return;
    uint32_t index = most_of(inquiry, RESIDENT_MAPPINGS, &residency);
    if (index == NONE)
        return;
    double mapped = residency.parts[RESIDENT_MAPPINGS] -
                    resident_sum(inquiry, inquiry->leaks->chunks, index, HEAP_MMAP);
    if (mapped < fmax(LEAST_MAPPED, MAPPED_SHARE * residency.resident) ||
        is_told_already(inquiry, mapped))
        return;
    struct finding *finding = finding_add(inquiry->findings, "mappings", SEVERITY_NOTE, mapped);
    finding->process = index;
    finding->heap = HEAP_MMAP;
    finding->bottleneck =
        xasprintf("%s of the resident memory is in mappings, outside the heap.", BYTES(mapped));
    finding_add_evidence(finding, "Resident memory is %s, while the live heap is %s.",
                         BYTES(residency.resident),
                         BYTES(residency.live + residency.parts[RESIDENT_RUNTIME_HEAP]));
    double emptied = inquiry->heap_totals[HEAP_JAVA][FIGURE_AT_PEAK] +
                     inquiry->heap_totals[HEAP_JS][FIGURE_AT_PEAK] -
                     residency.parts[RESIDENT_RUNTIME_HEAP];
    if (inquiry->processes.count == 1 && emptied >= mapped / 2) {
        finding->cause = xasprintf("The runtime's heap was %s larger at its peak, and keeps the "
                                   "room that the collector has emptied since.",
                                   BYTES(emptied));
        finding->fix = xasprintf(
            "This is usual. To have it collect sooner and keep less, lower %s.",
            inquiry->heap_totals[HEAP_JAVA][FIGURE_AT_PEAK] > 0 ? "-Xmx" : "--max-old-space-size");
        return;
    }
    uint32_t path = blame_mapper(inquiry, inquiry->leaks->mappings, finding, mapped);
    finding->cause =
        xstrdup("The program, or an allocator or runtime inside it, maps memory itself.");
    finding->fix = xstrdup(path == NONE ? "`heapprof top --heap mmap --metric live` shows who maps it."
                           : runtime_advice(finding->function) ?: advice_on_holding(inquiry->leaks->mappings, path));
}

void find_unused_chunks(struct inquiry *inquiry)
{
    const struct view *chunks = inquiry->leaks->chunks;
    array_each(leak, &inquiry->leaks->found)
        if (leak_is_of_chunks(leak))
            return;
    uint32_t index = NONE;
    double held = 0, live = 0;
    array_each(process, &inquiry->processes) {
        double own = resident_sum(inquiry, chunks, *process, HEAP_COUNT);
        double used = own > 0 ? resident_sum(inquiry, inquiry->view, *process, HEAP_POOL) : 0;
        if (own - used > held - live) {
            index = *process;
            held = own;
            live = used;
        }
    }
    if (held - live < fmax(LEAST_FREE, live))
        return;
    struct finding *finding = finding_add(inquiry->findings, "pool", SEVERITY_WARNING, held - live);
    finding->process = index;
    finding->bottleneck =
        xasprintf("Pools hold %s that their live blocks do not need.", BYTES(held - live));
    finding_add_evidence(finding, "Their chunks have %s resident, for %s of live blocks.",
                         BYTES(held), BYTES(live));
    blame_mapper(inquiry, chunks, finding, held);
    finding->cause = xstrdup("A pool keeps the chunks that it once needed, or many pools each use "
                             "little of theirs.");
    finding->fix = xstrdup("Give empty chunks back, beyond a few to reuse, or make them smaller.");
}

void find_huge_pages(struct inquiry *inquiry)
{
    uint32_t index = NONE;
    const struct residency *residencies = residencies_of(inquiry);
    struct residency most = {0};
    for (size_t i = 0; i < inquiry->processes.count; i++) {
        if (residencies[i].huge_pages > most.huge_pages) {
            index = inquiry->processes.items[i];
            most = residencies[i];
        }
    }
    /* Small blocks and a collector's objects fill their pages, whatever their size. */
    double sparse = most.huge_pages - most.densely_written - most.parts[RESIDENT_RUNTIME_HEAP];
    if (sparse < fmax(LEAST_MAPPED, MAPPED_SHARE * most.resident))
        return;
    struct finding *finding =
        finding_add(inquiry->findings, "huge-pages", SEVERITY_NOTE, 1.25 * sparse);
    finding->process = index;
    finding->bottleneck =
        xasprintf("%s of the resident memory, %s, is in transparent huge pages.",
                  BYTES(most.huge_pages), PERCENT(most.huge_pages, most.resident));
    finding->cause =
        xstrdup("A huge page is resident in full once one byte of it is written. That "
                "wastes memory where it is used sparsely, and none where it is filled.");
    finding->fix = xstrdup("Compare with a run without them: drop MADV_HUGEPAGE, or call "
                           "prctl(PR_SET_THP_DISABLE, 1) at the start.");
    finding_add_evidence(finding, "Resident memory is %s, while the live heap is %s.",
                         BYTES(most.resident),
                         BYTES(most.live + most.parts[RESIDENT_RUNTIME_HEAP]));
    blame_mapper(inquiry, inquiry->leaks->mappings, finding, most.huge_pages);
}
