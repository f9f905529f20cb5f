/* The hash map: it gives each distinct key, a run of bytes, the next index from 0. Keep the values
 * in an array beside it. All zeros is an empty one. A struct used as a key must have no padding. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "report/base/arena.h"
#include "report/base/index.h"

#include <stdbool.h>
#include <stdint.h>

#define MAP_ABSENT UINT32_MAX

struct map_key {
    const void *bytes; /* the map's own copy: 8-byte aligned, followed by a zero, never moved */
    size_t size;
};

struct map {
    ARRAY(struct map_key) keys;
    struct index index;
    struct arena copies;
};

/* Returns the key's index. `added` may be NULL. */
uint32_t map_intern(struct map *map, const void *key, size_t size, bool *added);

/* Returns the key's index, or MAP_ABSENT. */
uint32_t map_find(const struct map *map, const void *key, size_t size);

void map_free(struct map *map);

/* Its values are stored, in the ledgers of `push` and in exported names, so they must never change.
 */
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
