/* Finds the stacks that make chunks (format/pools.h), so that the command can count them once.
 * Safe from any thread, between profiler_enter and profiler_leave.
 *
 * Once a pool has reported, every live sample is a candidate, until a pool's block turns up inside
 * it. Looking that up is too slow for every block, and a small chunk seldom holds a sampled one. So
 * the strips at both ends of a candidate are watched, and the first block in each is looked up too.
 */
#ifndef PRELOAD_CHUNKS_H
#define PRELOAD_CHUNKS_H

#include "format/sizes.h"
#include "preload/base/compiler.h"
#include "preload/track/shard.h"

/* A byte for each strip, or NULL until chunks_begin. */
extern HIDDEN uint8_t *watched_strips;

/* Whether chunks_look_beneath has anything to do. Needs no visit. */
static inline bool chunks_may_lie_beneath(uintptr_t block, size_t size)
{
    const uint8_t *watched = LOAD_RELAXED(watched_strips);
    return !watched ||
           (LOAD_RELAXED(watched[strip_of(block)]) | LOAD_RELAXED(watched[strip_of(block + size)]));
}

/* Once in each process. */
void chunks_start(void);

/* Once the recording has stopped. */
void chunks_release(void);

/* Returns true to one caller, who must then add the samples that there are already. */
bool chunks_begin(void);

static inline bool chunks_have_begun(void)
{
    return unlikely(LOAD_RELAXED(watched_strips));
}

/* `pool` matters only in the pool heap. */
void chunks_add_candidate(uintptr_t start, size_t size, const struct sample *sample,
                          uintptr_t pool);
void chunks_remove_candidate(uintptr_t start, size_t size, enum heap heap);

/* For each block's sample as it is kept, and again as it goes. */
static inline void chunks_add(uintptr_t block, const struct sample *sample)
{
    if (chunks_have_begun())
        chunks_add_candidate(block, weight_block_size(&sample->weight), sample, 0);
}

static inline void chunks_remove(uintptr_t block, const struct sample *sample)
{
    if (chunks_have_begun())
        chunks_remove_candidate(block, weight_block_size(&sample->weight), sample->heap);
}

/* Records the stacks of the candidates that hold this block. */
void chunks_look_beneath(uintptr_t pool, uintptr_t block, size_t size);

#endif
