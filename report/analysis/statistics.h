/* The little statistics that `leaks` and `diff` share. */
#ifndef ANALYSIS_STATISTICS_H
#define ANALYSIS_STATISTICS_H

#include "report/profile/view.h"

/* The chance that sampling noise alone shows as a leak, or as a change, anywhere. */
#define FALSE_ALARMS 0.005

/* The chance that a standard normal exceeds z, and the z that it exceeds with a given chance. */
double normal_tail(double z);
double normal_quantile(double tail);

/* The least true growth, in small blocks, that stands z deviations out of its own sampling noise 19
 * times in 20. */
double smallest_visible(double z, double interval);

/* Of the frees of one age bucket that are spread over `width` seconds, starting `lag` seconds after
 * some moment: the largest share that can have been allocated before that moment. */
double share_born_before(unsigned bucket, double lag, double width);

/* The variance of a change in live memory between two moments of one run. Blocks that are alive at
 * both cancel, and add none. `died` is the variance of those that were alive at the first and freed
 * by the second; an overestimate will do. */
double change_variance(double before, double after, double died);

#endif
