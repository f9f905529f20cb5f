/* What keeps a library's objects need not allocate at all, so no function can be accused. Those
 * that ran meanwhile can only be listed. */
#ifndef ANALYSIS_NEARBY_H
#define ANALYSIS_NEARBY_H

#include "report/analysis/growth/leaks.h"

/* Sets `nearby`. The functions with the most survivors come first. */
void list_nearby(struct leak *leak);

#endif
