/* What to change, in the terms of the code at fault. Each takes the path that carries the most. */
#ifndef ANALYSIS_ADVICE_H
#define ANALYSIS_ADVICE_H

#include "report/analysis/findings/inquiry.h"
#include "report/analysis/growth/threads.h"

/* Of a suspect's paths. `weights` has an item for each of the view's. */
uint32_t heaviest_path(const struct inquiry *inquiry, const struct suspect *suspect,
                       const double *weights);

/* Whether it allocates the chunks of a pool or an arena. */
bool fills_a_pool(const struct view *view, uint32_t path);

enum keeping { KEPT_FOR_GOOD, KEPT_UNTIL_EXIT, KEPT_IN_ONE_BUFFER };

const char *advice_on_leak(const struct view *view, uint32_t path, enum keeping keeping);
const char *advice_on_threads(const struct leaked_threads *threads);
const char *advice_on_holding(const struct view *view, uint32_t path);
const char *advice_on_churn(const struct view *view, uint32_t path);
const char *advice_on_regrowth(const struct view *view, uint32_t path);

/* For freed memory that an allocator keeps. The caller frees these. */
char *advice_on_pinning(const struct view *view, uint32_t path);
char *advice_on_free_pages(const struct process *process);
char *advice_on_arenas(const struct process *process);

#endif
