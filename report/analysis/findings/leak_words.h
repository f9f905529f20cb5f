/* What `leaks` and `explain` both say of a leak. */
#ifndef ANALYSIS_LEAK_WORDS_H
#define ANALYSIS_LEAK_WORDS_H

#include "report/analysis/growth/lost.h"

#define LOST_CAUSE                                                                               \
    "The last pointer to these blocks was dropped while they were still allocated, or they are " \
    "in a cycle that only points at itself."
#define LOST_FIX "Free them on every path, and break cycles with a weak pointer."

/* Which processes a leak is in; NULL if there is only one. The caller frees it. */
char *leak_whose(const struct view *view, const struct leaks *leaks, const struct leak *leak);

/* A sentence on the parts that a leak was joined from, or NULL. The caller frees it. */
char *leak_parts_text(const struct leak *leak);

/* Says where more may be lost, or is NULL. The caller frees it. */
char *lost_doubt_text(const struct view *view, const struct lost *lost);

#endif
