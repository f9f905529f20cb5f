/* Turns a recording's records (format/records.h) into the model's stacks, ticks and changes. */
#ifndef INPUT_REPLAY_H
#define INPUT_REPLAY_H

#include "report/input/capture.h"
#include "report/profile/profile.h"

/* Fills the profile's last process. Returns false at a malformed record. */
bool replay_records(struct profile *profile, const struct capture *capture);

/* What has been decoded of a recording that is still being written, into one profile. */
struct replay;

struct replay *replay_new(void);
void replay_free(struct replay *replay);

/* As replay_records(), but it decodes only from the first block that is new or has been replaced.
 * The process borrows its amounts from the replay, until the next call. */
bool replay_resume(struct replay *replay, struct profile *profile, const struct capture *capture);

/* How many of the capture's bytes that last decoded. */
size_t replay_decoded(const struct replay *replay);

#endif
