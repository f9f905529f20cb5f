/* Reads a running process's vital signs from /proc. An idle process writes none of its own. */
#ifndef INPUT_OUTSIDE_H
#define INPUT_OUTSIDE_H

#include "report/profile/profile.h"

/* Returns false unless the process runs on this machine. */
bool vitals_from_outside(const struct process *process, struct vitals *vitals);

/* Adds such a reading to the process if its own last one is stale. Rates need two readings, so keep
 * `previous` from one load of the process to the next. It starts as zeros. */
void freshen_vitals(struct process *process, struct vitals *previous);

#endif
