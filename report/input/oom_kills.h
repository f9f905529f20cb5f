/* The OOM killer's victim cannot say what hit it, but the kernel counts its kills. The process's
 * last reading has the count before, and this finds the count after. */
#ifndef INPUT_OOM_KILLS_H
#define INPUT_OOM_KILLS_H

#include "report/profile/profile.h"

/* From the recording's own word if that is set, or else from this machine if the process ran on it
 * since it booted. Unknown unless the process was killed, or ended abruptly. */
struct oom_kills oom_kills_of(const struct process *process, sealed_word kept);

/* Counts for a process that has just died, and keeps the result in its recording. */
void oom_kills_keep(const char *path);

#endif
