/* For a profile that stands for a service as it is now, across restarts. */
#ifndef PROFILE_RETIRE_H
#define PROFILE_RETIRE_H

#include "report/profile/profile.h"

/* If any process runs, those that have ended free all that they held, at their end. What they
 * allocated stays in, since a scraper takes differences. */
void retire_ended_processes(struct profile *profile);

#endif
