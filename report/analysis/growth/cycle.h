/* Takes out of a curve the ups and downs that repeat, such as a day's traffic or a collector's
 * teeth. Left in, they count as wander, and hide any growth that is not several times as large. */
#ifndef ANALYSIS_CYCLE_H
#define ANALYSIS_CYCLE_H

#include "report/analysis/growth/curve.h"

/* Looks for a cycle among the points from `first` up to `end`. If there
 * is one, takes it out of all points before `end` and returns true. The variances stay as they are.
 */
bool remove_cycle(struct curve *curve, size_t first, size_t end);

#endif
