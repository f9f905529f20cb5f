/* The vital signs that the kernel gives: getrusage, and the files of /proc and of the cgroup.
 * One thread at a time. */
#ifndef PRELOAD_SOURCES_H
#define PRELOAD_SOURCES_H

#include "format/vitals.h"

/* Sets those that can be had. */
void sources_read(struct vitals *vitals);

/* In a forked child. */
void sources_forget(void);

#endif
