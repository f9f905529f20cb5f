/* Finds a recording's process on this machine, and a process's recording. */
#ifndef INPUT_RUNNING_H
#define INPUT_RUNNING_H

#include "report/base/error.h"
#include "report/profile/profile.h"

/* The id under which /proc shows the process, or 0 if it does not: it has ended, runs on another
 * machine, or is another user's. It is not the recorded pid for a container's process, nor for one
 * whose main thread has ended. */
long running_pid(const struct process *process);

/* Once the main thread has called pthread_exit(), /proc/PID shows no memory and no files. The
 * folder of any other thread still does, although /proc does not list it. */
long living_thread(long pid);

/* After `heapprof run ./app &`, the id that the shell gives is not the program's but ours. */
long wrapped_pid(long pid);

bool recorded_on_this_host(const struct process *process);

/* Returns a path that leads to the recording, even if that was deleted or lies in a container. The
 * caller frees it. NULL after a failure. */
char *recording_of_process(long pid, struct error *error);

#endif
