/* The named frames of a runtime's places, by a hash of each place. Safe from any thread, and takes
 * no lock. Its size is fixed, because a program may make and drop code for ever. */
#ifndef PRELOAD_RUNTIME_FRAME_CACHE_H
#define PRELOAD_RUNTIME_FRAME_CACHE_H

#include "preload/stack/stack.h"

/* All zeros is an empty one. */
struct frame_cache {
    uint64_t (*sets)[2];
    int pid; /* that made them */
};

/* Returns 0 if the place is not there. */
frame_t frame_cache_find(const struct frame_cache *cache, uint64_t hash);

void frame_cache_add(struct frame_cache *cache, uint64_t hash, frame_t frame);

/* For a new recording. */
void frame_cache_forget(struct frame_cache *cache);

#endif
