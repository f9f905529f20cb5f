/* Watches a run's processes from outside, on a thread of its own, and keeps the readings with their
 * recordings (format/outside.h). */
#ifndef COMMANDS_RUN_LOOKOUT_H
#define COMMANDS_RUN_LOOKOUT_H

#include "report/commands/run/recordings.h"

struct lookout;

/* All signals must be blocked. Returns NULL if no thread can be started. */
struct lookout *lookout_start(const struct run *run, bool with_descendants);

/* Takes NULL too. The readings of a process that outlives the run stay in the hidden file. */
void lookout_finish(struct lookout *lookout);

#endif
