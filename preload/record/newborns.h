/* A brief process that is killed, as by SIGPIPE, cannot take its file away. So the tally lists the
 * youngest descendants, and the next to start or end does it for them. Only a process that is seen
 * dead within its first second is sure to have been brief. One thread at a time. */
#ifndef PRELOAD_NEWBORNS_H
#define PRELOAD_NEWBORNS_H

#include "format/layout.h"

/* Lists this process, whose file has that name in the folder, and is locked. */
void newborns_add(struct newborn list[NEWBORN_LIMIT], const char *name);

/* When it ends, or is no longer brief. */
void newborns_remove(struct newborn list[NEWBORN_LIMIT]);

/* Returns how many files it removed. */
int newborns_sweep(struct newborn list[NEWBORN_LIMIT]);

#endif
