/* Whether a process runs, or how it ended, in words. */
#ifndef OUTPUT_STATE_H
#define OUTPUT_STATE_H

#include "report/base/units.h"
#include "report/profile/profile.h"

/* "SIGKILL", or "signal 40". */
struct formatted signal_name(int number);

/* For programs: running, exited, killed, replaced, stopped, abrupt or snapshot. */
const char *state_key(const struct process *process);

/* For people: "exited with status 3". The caller frees it. */
char *state_text(const struct process *process);

#endif
