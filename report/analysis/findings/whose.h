#ifndef ANALYSIS_WHOSE_H
#define ANALYSIS_WHOSE_H

#include "report/analysis/growth/leaks.h"

/* Which processes a leak is in; NULL if there is only one. The caller frees it. */
char *leak_whose(const struct view *view, const struct leaks *leaks, const struct leak *leak);

#endif
