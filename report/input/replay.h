/* Turns a recording's records (format/records.h) into the model's stacks, ticks and changes. */
#ifndef INPUT_REPLAY_H
#define INPUT_REPLAY_H

#include "report/input/capture.h"
#include "report/profile/profile.h"

/* Fills the profile's last process. Returns false at a malformed record. */
bool replay_records(struct profile *profile, const struct capture *capture);

#endif
