/* Trades a process's detail in time for memory. Totals, marks, peak and teardown stay exact. */
#ifndef PROFILE_COARSEN_H
#define PROFILE_COARSEN_H

#include "report/profile/profile.h"

/* Merges neighbouring ticks and thins the vitals until they take about `budget` bytes, but always
 * keeps enough ticks to show a trend. The last tick is left as it is. Returns false if it had
 * nothing to do. */
bool profile_coarsen(const struct profile *profile, struct process *process, size_t budget);

#endif
