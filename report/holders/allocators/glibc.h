/* Where glibc's malloc keeps its chunks. It is all found by its shape, with no symbols. */
#ifndef HOLDERS_GLIBC_H
#define HOLDERS_GLIBC_H

#include "report/holders/allocators/heap.h"

/*   chunk  [ size of the one before, if that is free | size and flags | the block ... ] */
enum { CHUNK_HEADER = 16, SMALLEST_CHUNK = 32, PREV_INUSE = 1, IS_MMAPPED = 2, CHUNK_FLAGS = 7 };

/* Chunks that lie one after another. */
struct segment {
    struct range range;
    uint64_t top;   /* the arena's free last chunk, if that is in it; else 0 */
    bool is_mapped; /* it is one chunk, with a mapping to itself */
    uint64_t lead;  /* where that chunk starts in it */
};

struct arenas {
    ARRAY(struct segment) segments; /* in order of address */
    ARRAY(uint64_t) fast_bins;      /* the first chunk of each */
    struct ranges headers;          /* of the arenas and their heaps */
    uint64_t main;                  /* 0 if the process has not used glibc's malloc */
};

/* Looks only outside of what is claimed already. */
void arenas_find(struct arenas *arenas, const struct image *image, const struct ranges *claimed);
void arenas_free(struct arenas *arenas);

static inline uint64_t chunk_size(const struct image *image, uint64_t chunk)
{
    return image_word(image, chunk + 8) & ~(uint64_t)CHUNK_FLAGS;
}

/* Whether a run of sound chunks starts here. */
bool chunks_start_at(const struct image *image, uint64_t chunk, uint64_t end);

#endif
