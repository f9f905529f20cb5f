/* Each process's totals, heap by heap, and the split of its resident memory. */
#ifndef ANALYSIS_OVERVIEW_H
#define ANALYSIS_OVERVIEW_H

#include "report/analysis/process/residency.h"
#include "report/profile/view.h"

struct heap_overview {
    bool used;
    struct estimate allocated, allocations, live, live_blocks, peak;
    double peak_time;
};

/* Times are seconds since the process's start. */
struct process_overview {
    const struct process *process;
    double time; /* the selected one, within the process's life */
    bool follows_cleanup;
    bool is_counted;    /* its live bytes are part of the sum: it lives, or none does */
    struct level level; /* of the selected heaps together */
    struct heap_overview heaps[HEAP_COUNT];
    bool has_residency;
    struct residency residency;
};

struct overview {
    ARRAY(struct process_overview) processes; /* in the order of the inputs */
    double peak;                              /* of those that lived at one time */
};

/* Unlike a view, it has the mmap heap too by default. Free `processes` afterwards. */
bool overview_of(const struct profile *profile, const struct selection *selection,
                 struct overview *overview, struct error *error);

#endif
