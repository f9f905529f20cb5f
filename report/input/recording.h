/* Reads a recording, whether it is finished, killed, cut short or still being written. */
#ifndef INPUT_RECORDING_H
#define INPUT_RECORDING_H

#include "report/input/capture.h"
#include "report/profile/profile.h"

/* Adds one process. After a failure the profile has no new process. */
bool read_recording(struct profile *profile, const struct source *source, struct error *error);

/* Says how many of a process's descendants have no recording for that reason. The caller frees it.
 */
char *left_out_text(const struct process *process, enum left_out why);

#endif
