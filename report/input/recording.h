/* Reads a recording, whether it is finished, killed, cut short or still being written. */
#ifndef INPUT_RECORDING_H
#define INPUT_RECORDING_H

#include "report/input/capture.h"
#include "report/profile/profile.h"

/* Adds one process. After a failure the profile has no new process. */
bool read_recording(struct profile *profile, const struct source *source, struct error *error);

#endif
