/* Trades a process's detail in time for memory. Totals, marks and the peak stay exact, and so does
 * the teardown if the process's ending is known by then. */
#ifndef PROFILE_COARSEN_H
#define PROFILE_COARSEN_H

#include "report/profile/profile.h"

/* What a change counts for in a budget. It takes 16 bytes, and 48 if its amount is not shared. */
enum { CHANGE_SIZE = 40 };

/* Merges neighbouring ticks and thins the vitals until they take about `budget` bytes, but always
 * keeps enough ticks to show a trend. The last tick is left as it is. Returns false if it had
 * nothing to do. The process has the profile's stacks, but need not be one of its processes. */
bool profile_coarsen(const struct profile *profile, struct process *process, size_t budget);

/* Gives back the room that a process has for more records. */
void process_trim(struct process *process);

#endif
