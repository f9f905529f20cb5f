/* Where temporary blocks can be counted, and sizes told. */
#ifndef PROFILE_TEMPORARY_H
#define PROFILE_TEMPORARY_H

#include "report/profile/view.h"

/* A collector frees objects long after their last use, and a mapping moves no countdown. */
static inline bool has_temporaries(enum heap heap)
{
    return !is_collected(heap) && heap != HEAP_MMAP;
}

/* Fails unless the input has_sizes. `what` is the question, as "which blocks were temporary". */
bool check_sizes(const struct process *process, const char *what, struct error *error);

/* Under METRIC_TEMPORARY, fails if an input cannot tell, or if none of the selected heaps can. */
bool check_temporaries(const struct view *view, struct error *error);

/* A selected heap that has blocks but cannot count temporary ones, or HEAP_COUNT. */
enum heap heap_without_temporaries(const struct view *view);

#endif
