#include "report/base/arena.h"

#include <stdint.h>
#include <sys/param.h>

enum { SMALLEST_CHUNK = 256, LARGEST_CHUNK = 32 << 20, LARGE_BLOCK_SIZE = 32 << 10 };

static char *add_chunk(struct arena *arena, size_t size)
{
    array_push(&arena->chunks, xcalloc(size, 1));
    return *array_last(&arena->chunks);
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size = roundup(MAX(size, 1), sizeof(uint64_t));
    arena->used += size;
    if (size >= LARGE_BLOCK_SIZE)
        return add_chunk(arena, size);
    if (size > arena->available) {
        /* Each chunk is as large as all before it, so that a small arena stays small. */
        arena->available = MIN(SMALLEST_CHUNK + arena->used, LARGEST_CHUNK);
        arena->next = add_chunk(arena, arena->available);
    }
    char *block = arena->next;
    arena->next += size;
    arena->available -= size;
    return block;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    return memcpy(arena_allocate(arena, size), bytes, size);
}

void arena_free(struct arena *arena)
{
    array_each(chunk, &arena->chunks)
        free(*chunk);
    array_free(&arena->chunks);
    *arena = (struct arena){0};
}
