/* A vector or a table that doubles takes its growth in advance, in ever larger steps that come ever
 * further apart. It has one survivor, and a floor that is flat most of the time. */
#ifndef ANALYSIS_DOUBLING_H
#define ANALYSIS_DOUBLING_H

#include "report/analysis/growth/window.h"

/* It leaks if its last three steps are each in proportion to the pause before, and the next one is
 * not overdue. The window, which need not be placed, gives a floor and a clock. */
struct growth growth_by_doubling(const struct window *window, const struct criteria *criteria);

#endif
