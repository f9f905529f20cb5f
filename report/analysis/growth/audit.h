/* Judges one run whole: the sites of its heaps, those of its mappings, and then whatever else the
 * kernel counts. */
#ifndef ANALYSIS_AUDIT_H
#define ANALYSIS_AUDIT_H

#include "report/analysis/growth/leaks.h"
#include "report/analysis/growth/sites.h"

/* The kernel's count is exact, but libraries, buffers and page tables move it by a little. */
#define LEAST_RESIDENT_GROWTH (4.0 * 1024 * 1024)

/* What is searched in every run. Each list of paths has an item for each of its view's. */
struct searches {
    struct search heaps, mappings; /* the second has no view if the selectors leave them out */
    struct search chunks;          /* has no view unless the first hides some */
    bool *heap_paths, *own_mappings, *collectors_mappings, *chunk_paths;
    bool is_whole; /* the selectors leave nothing of a process out */
};

/* Adds what it finds to `leaks`. */
void audit_run(const struct searches *searches, const struct run_members *members,
               struct leaks *leaks);

#endif
