/* Says why a recording's stacks end early, and what to rebuild. */
#ifndef INPUT_CUT_STACKS_H
#define INPUT_CUT_STACKS_H

#include "report/profile/profile.h"

/* Adds a note to the process for each cause that costs 1% of its allocated or live bytes their
 * callers. */
void note_cut_stacks(struct profile *profile, struct process *process);

#endif
