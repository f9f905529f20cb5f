/* Measures growth that a window has shown: when it began, and how much it came to. */
#ifndef ANALYSIS_PACE_H
#define ANALYSIS_PACE_H

#include "report/analysis/growth/window.h"

/* Sets the growth's times and amount. A slice that gained more than `most` is taken for a load,
 * which is left out. */
void measure_growth(const struct window *window, double most, struct growth *growth);

/* The time of a place on the window's clock at which growth began, and the time at which it ended.
 * Where the process was idle, they are those of its first and last survivors. */
struct stretch growth_times(const struct window *window, double place);

#endif
