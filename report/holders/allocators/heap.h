/* The blocks that are allocated in an image, from whichever allocators it has. */
#ifndef HOLDERS_HEAP_H
#define HOLDERS_HEAP_H

#include "report/holders/names/modules.h"

#define NO_BLOCK UINT32_MAX

enum block_kind {
    BLOCK_CHUNK,   /* glibc's: its last word is also the start of the next chunk */
    BLOCK_EXACT,   /* nothing stands between it and its neighbours */
    BLOCK_GUESSED, /* a piece of an unknown allocator's memory */
    BLOCK_MAPPING, /* no block at all, but other memory that pointers may pass through */
};

struct block {
    uint64_t start;
    uint64_t size : 62; /* all that the program may use of it */
    uint64_t kind : 2;
};

/* jemalloc fills a thread's array with blocks before it counts them as cached. */
struct thread_cache {
    const struct thread *thread;
    struct range array;
};

/* All zeros is an empty one. */
struct native_heap {
    ARRAY(struct block) blocks;
    const char *allocator; /* the one that has the most bytes, or NULL */
    uint64_t most_bytes;
    struct ranges claimed; /* the allocators' memory, free or not; none of it is a root */
    struct ranges pooled;  /* the part of it where blocks share pages */
    struct ranges records; /* their own, which may point to blocks that they made for themselves */
    struct ranges code;    /* their modules */
    ARRAY(struct thread_cache) caches;
    uint64_t damaged_bytes; /* that made no sense, and are not claimed */
};

/* Each allocator adds its blocks in order of address, and then calls this with the count that there
 * was before. It leaves all the blocks in order, and the ranges normalized. */
void heap_settle(struct native_heap *heap, size_t first, const char *allocator);

/* Takes out those blocks from `first` on that are marked. The marks are numbered from there. */
void heap_drop_free(struct native_heap *heap, size_t first, const bool *is_free);

/* Call it after the last block is added, and before heap_find(). It uses the pages' notes. */
void heap_index(const struct native_heap *heap, const struct image *image);

/* The last block that starts at or below the address, or NO_BLOCK. */
uint32_t heap_find(const struct native_heap *heap, const struct image *image, uint64_t address);

void heap_free(struct native_heap *heap);

static inline struct range block_range(struct block block)
{
    return (struct range){block.start, block.start + block.size};
}

void read_glibc(struct native_heap *heap, const struct image *image, const struct modules *modules);

/* The first is for a draft: it asks for the pages that the second will need whole. */
void want_jemalloc(struct image *image, const struct modules *modules);
void read_jemalloc(struct native_heap *heap, const struct image *image,
                   const struct modules *modules);

/* The extent whose record a pointer leads into, or an empty range. */
struct range jemalloc_extent_by(const struct native_heap *heap, const struct image *image,
                                uint64_t pointer);

/* Cuts memory at every address that something points to, but keeps the `known` blocks, which are in
 * order, whole. */
void guess_blocks(struct native_heap *heap, const struct image *image, const struct ranges *memory,
                  const struct ranges *unscanned, const struct ranges *known);

/* For each block, the free bytes of mostly empty pages that stay resident because of it. The caller
 * frees it. *releasable is set to the bytes in resident pages that have no block at all. */
uint16_t *find_pinned(const struct native_heap *heap, const struct image *image,
                      uint64_t *releasable);

#endif
