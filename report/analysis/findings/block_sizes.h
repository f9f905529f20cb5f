/* The sizes that a suspect's blocks really have, in words. A mean may be the size of none. */
#ifndef ANALYSIS_BLOCK_SIZES_H
#define ANALYSIS_BLOCK_SIZES_H

#include "report/analysis/findings/inquiry.h"

/* The blocks behind FIGURE_ALLOCATED, FIGURE_LIVE, FIGURE_SHORT_LIVED or FIGURE_REALLOCATED, as
 * " of 24 B and 1.00 MiB" or " of mostly 1 to 2 KiB". It is "" if an input has no sizes. With
 * `counts`, several sizes each get their number in brackets. The caller frees it. */
char *describe_sizes(const struct inquiry *inquiry, const struct suspect *suspect,
                     enum figure figure, bool counts);

#endif
