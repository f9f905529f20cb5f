/* What the allocator behind us is, and what it says of itself. */
#ifndef PRELOAD_ALLOCATOR_H
#define PRELOAD_ALLOCATOR_H

#include "format/vitals.h"

/* Once for each executed program. Returns "glibc", "jemalloc", "tcmalloc", "mimalloc" or a file's
 * name. */
const char *allocator_identify(void);

bool allocator_is_glibc(void);

/* Adds the allocator's own figures, if asking is sure to be quick. Takes the allocator's locks.
 * `vitals` already holds the process's. */
void allocator_measure(struct vitals *vitals);

#endif
