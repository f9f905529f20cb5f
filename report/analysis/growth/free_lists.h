/* CPython keeps dead lists, dictionaries, tuples and numbers on free lists, and gives them to the
 * next function that makes one, without a call that we could see. A function that keeps such
 * objects drains the lists, and so it is the makers of temporaries that allocate, and seem to leak.
 */
#ifndef ANALYSIS_FREE_LISTS_H
#define ANALYSIS_FREE_LISTS_H

#include "report/analysis/growth/leaks.h"

/* Whether all that a leak's function gained may be such objects. A function that keeps them itself
 * also enlarges the table that they are in. */
bool may_be_recycled(const struct leak *leak);

#endif
