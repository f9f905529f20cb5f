/* What `leaks` and `explain` both say of a leak. */
#ifndef ANALYSIS_LEAK_WORDS_H
#define ANALYSIS_LEAK_WORDS_H

#include "report/analysis/growth/leaks.h"

/* Which processes a leak is in; NULL if there is only one. The caller frees it. */
char *leak_whose(const struct view *view, const struct leaks *leaks, const struct leak *leak);

/* A sentence on the parts that a leak was joined from, or NULL. The caller frees it. */
char *leak_parts_text(const struct leak *leak);

#endif
