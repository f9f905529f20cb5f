/* Many small blocks that are freed together. All zeros is an empty one. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "report/base/array.h"

struct arena {
    ARRAY(char *) chunks;
    char *next;
    size_t available;
    size_t used; /* the sum of all blocks */
};

/* The block is zeroed, and aligned for any pointer or 64-bit number. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *bytes, size_t size)
    __attribute__((returns_nonnull));
void arena_free(struct arena *arena);

#endif
