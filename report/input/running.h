/* Finds a recording's process on this machine. */
#ifndef INPUT_RUNNING_H
#define INPUT_RUNNING_H

#include "report/profile/profile.h"

/* The pid under which /proc shows the process, or 0 if it does not: it has ended, runs on another
 * machine, or is another user's. A container's process recorded a different pid. */
long running_pid(const struct process *process);

bool recorded_on_this_host(const struct process *process);

#endif
