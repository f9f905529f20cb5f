/* The slow paths of the heaps whose blocks are known by their addresses. Each enters the profiler
 * itself, and keeps errno. */
#ifndef PRELOAD_BLOCKS_H
#define PRELOAD_BLOCKS_H

#include "preload/track/live.h"

/* After an allocation that was due. Returns the block, which may be NULL. */
void *block_allocated_on(void *block, size_t size, enum heap heap);

static inline void *block_allocated(void *block, size_t size)
{
    return block_allocated_on(block, size, HEAP_MALLOC);
}

/* For a heap that keeps its samples itself, during a visit. Returns false if nothing was recorded.
 */
bool block_record(enum heap heap, const void *block, struct weight weight, struct sample *sample);

/* `counted` is as for block_resizing_counted. */
bool is_threads_last_block(const void *block, const struct sample *sample, size_t counted);

/* Before the real free: afterwards another thread may already own this address. */
void block_freed(const void *block);

/* A block that is being resized, and so is in no table. */
struct resizing {
    void *block;
    bool was_sampled;
    struct sample sample;
};

/* `counted` is the new size if the countdown has been moved by it already, or else 0. */
struct resizing block_resizing_counted(void *block, size_t counted);

static inline struct resizing block_resizing(void *block)
{
    return block_resizing_counted(block, 0);
}

/* The old block is gone, and one of `size` has its place. */
void block_resized(struct resizing *resizing, size_t size);

/* The old block is as it was. */
void block_not_resized(struct resizing *resizing);

#endif
