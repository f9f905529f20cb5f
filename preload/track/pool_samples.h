/* The sampled blocks of pools that have not been freed, by pool and address: a pool's block may
 * start where a block of malloc's or of another pool does. Safe from any thread. */
#ifndef PRELOAD_POOL_SAMPLES_H
#define PRELOAD_POOL_SAMPLES_H

#include "preload/track/live.h"

struct pool_sample {
    uintptr_t pool, block;
    struct sample sample;
};

/* Counters for the keys that are in use, or NULL until the first sample. */
extern HIDDEN uint8_t *pool_filter;

/* A block of 0 stands for the pool itself. */
static inline uint64_t pool_key(uintptr_t pool, uintptr_t block)
{
    return hash_add(pool * GOLDEN_RATIO, block) | 1;
}

static inline uint8_t *pool_counter(uint8_t *filter, uint64_t key, unsigned which)
{
    return &filter[key << which * FILTER_BITS >> (64 - FILTER_BITS)];
}

/* False means that the block is surely not sampled, or for 0 that none of the pool's is. */
static inline bool pool_may_hold(uintptr_t pool, uintptr_t block)
{
    uint8_t *filter = LOAD_RELAXED(pool_filter);
    uint64_t key = pool_key(pool, block);
    return filter && LOAD_RELAXED(*pool_counter(filter, key, 0)) &&
           LOAD_RELAXED(*pool_counter(filter, key, 1));
}

/* Once in each process. */
void pool_samples_start(void);

/* Once the recording has stopped. */
void pool_samples_release(void);

/* The block must not be there already. Returns false if it cannot be kept. */
bool pool_samples_add(const struct pool_sample *sample);

/* Moves the block's sample into *sample, or for a block of 0 the pool's newest. Returns false if
 * there is none. */
bool pool_samples_take(uintptr_t pool, uintptr_t block, struct pool_sample *sample);

#endif
