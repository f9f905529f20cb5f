/* The library's part of `heapprof run --lost`. The command does the looking. */
#ifndef PRELOAD_LOST_H
#define PRELOAD_LOST_H

#include "preload/host/settings.h"

#include <stddef.h>

/* Waits while the command looks, and records what it found. Call it inside the profiler. */
void lost_check(void);

void *lost_wipe(void *block, size_t size);

/* A new block's bytes are undefined. The pointers that an earlier block left there
 * would hide what is lost, so they are cleared. Returns the block, which may be NULL. */
static inline void *without_old_pointers(void *block, size_t size)
{
    return unlikely(settings.lost_socket[0]) ? lost_wipe(block, size) : block;
}

#endif
