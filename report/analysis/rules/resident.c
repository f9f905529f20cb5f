/* Resident memory that the live heap does not account for. */
#include "report/analysis/findings/holders_command.h"
#include "report/analysis/process/residency.h"
#include "report/analysis/rules/pinning.h"

#include <math.h>

static const double LEAST_FREE = 48 * MIB, FREE_SHARE = 0.4, FREE_SHARE_IN_ARENAS = 0.15;
static const double LEAST_MAPPED = 128 * MIB, MAPPED_SHARE = 0.5;

/* With less than this share still live, a process that has ended merely cleaned up. */
static const double PINNING_SHARE = 0.005;

enum { MANY_ARENAS = 8 };

/* The process in which a part is largest, or NONE. */
static uint32_t most_of(const struct inquiry *inquiry, enum resident_part part,
                        struct residency *most)
{
    uint32_t found = NONE;
    array_each(index, &inquiry->processes) {
        struct residency residency;
        if (residency_at(inquiry->view->profile, inquiry_process(inquiry, *index),
                         inquiry_time_in(inquiry, *index), &residency) &&
            (found == NONE || residency.parts[part] > most->parts[part])) {
            found = *index;
            *most = residency;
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

static void explain_arenas(struct finding *finding, double arenas)
{
    finding->rule = "arenas";
    finding->cause = xasprintf("glibc's malloc has spread the threads over %s arenas. Each keeps "
                               "its own freed memory, which the others cannot reuse.",
                               COUNT(arenas));
    finding->fix = xstrdup("Set MALLOC_ARENA_MAX=2 in the environment, use fewer threads, or try "
                           "another allocator: heapprof run --allocator jemalloc.");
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
        suspect && blocks * each > unused / 2
            ? xasprintf("Take the lasting blocks of %s from a pool of their own, or copy them "
                        "once the temporary ones are freed. Trimming cannot free a pinned page.",
                        suspect->name)
            : xstrdup(
                  "Most of these pages seem to be wholly free. Call malloc_trim(0) after a "
                  "large release, or try another allocator: heapprof run --allocator jemalloc.");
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
    bool cleaned_up = process->state == PROCESS_ENDED && arenas < MANY_ARENAS &&
                      residency.live < PINNING_SHARE * residency.resident;
    if (unused < fmax(LEAST_FREE, share * residency.resident) || cleaned_up)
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
        explain_arenas(finding, arenas);
    else
        explain_fragmentation(inquiry, finding, unused);
}

void find_mappings(struct inquiry *inquiry)
{
    struct residency residency;
    if (inquiry->view->heaps & 1U << HEAP_MMAP)
        return;
    uint32_t index = most_of(inquiry, RESIDENT_MAPPINGS, &residency);
    if (index == NONE)
        return;
    double mapped = residency.parts[RESIDENT_MAPPINGS];
    if (mapped < fmax(LEAST_MAPPED, MAPPED_SHARE * residency.resident))
        return;
    struct finding *finding = finding_add(inquiry->findings, "mappings", SEVERITY_NOTE, mapped);
    finding->process = index;
    finding->heap = HEAP_MMAP;
    finding->bottleneck =
        xasprintf("%s of the resident memory is in mappings, outside the heap.", BYTES(mapped));
    double emptied = inquiry->heap_totals[HEAP_JAVA][FIGURE_AT_PEAK] +
                     inquiry->heap_totals[HEAP_JS][FIGURE_AT_PEAK] -
                     residency.parts[RESIDENT_RUNTIME_HEAP];
    if (inquiry->processes.count == 1 && emptied >= mapped / 2) {
        finding->cause = xasprintf("The runtime's heap was %s larger at its peak, and keeps the "
                                   "room that the collector has emptied since.",
                                   BYTES(emptied));
        finding->fix = xstrdup("This is usual. To have it collect sooner and keep less, lower -Xmx "
                               "in a JVM, or --max-old-space-size in Node.");
    } else {
        finding->cause =
            xstrdup("The program, or an allocator or runtime inside it, calls mmap itself.");
        finding->fix = xstrdup("Run this command again with --heap mmap to see who maps it.");
    }
    finding_add_evidence(finding, "Resident memory is %s, while the live heap is %s.",
                         BYTES(residency.resident),
                         BYTES(residency.live + residency.parts[RESIDENT_RUNTIME_HEAP]));
}
