/* Finds a recording's process on this machine, and a process's recording. */
#ifndef INPUT_RUNNING_H
#define INPUT_RUNNING_H

#include "report/base/error.h"
#include "report/profile/profile.h"

/* The id under which /proc shows the process, or 0 if it does not: it has ended, runs on another
 * machine, or is another user's. It is not the recorded pid for a container's process, nor for one
 * whose main thread has ended. */
long running_pid(const struct process *process);

bool recorded_on_this_host(const struct process *process);

/* Returns a path that leads to the recording, even if that was deleted or lies in a container. The
 * caller frees it. NULL after a failure. */
char *recording_of_process(long pid, struct error *error);

#endif
