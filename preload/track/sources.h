/* The vital signs that the kernel gives: getrusage, and the files of /proc and of the cgroup.
 * One thread at a time. */
#ifndef PRELOAD_SOURCES_H
#define PRELOAD_SOURCES_H

#include "format/vitals.h"

/* Sets those that can be had, and surveys the extents. `is_last` is for the reading at the exit. */
void sources_read(struct vitals *vitals, bool is_last);

/* In a forked child. */
void sources_forget(void);

#endif
