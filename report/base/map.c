#include "report/base/map.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = mix(0x243f6a8885a308d3ULL, size), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (uint8_t)*at++;
    return mix(hash, word);
}

static bool has_key(const void *map, uint32_t index, const void *key)
{
    const struct map_key *a = &((const struct map *)map)->keys.items[index], *b = key;
    return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
}

/* With a zero after it, so that a key of text is a string. */
static const void *keep_copy(struct map *map, const void *key, size_t size)
{
    void *copy = arena_allocate(&map->copies, size + 1);
    return size ? memcpy(copy, key, size) : copy;
}

uint32_t map_intern(struct map *map, const void *key, size_t size, bool *added)
{
    uint32_t index = index_intern(&map->index, hash_bytes(key, size), map->keys.count, has_key, map,
                                  &(struct map_key){key, size});
    if (added)
        *added = index == map->keys.count;
    if (index == map->keys.count)
        array_push(&map->keys, (struct map_key){keep_copy(map, key, size), size});
    return index;
}

uint32_t map_find(const struct map *map, const void *key, size_t size)
{
    if (map->keys.count == 0)
        return MAP_ABSENT;
    const struct index_slot *slot =
        index_slot(&map->index, hash_bytes(key, size), has_key, map, &(struct map_key){key, size});
    return slot->number_plus_one - 1;
}

void map_free(struct map *map)
{
    arena_free(&map->copies);
    array_free(&map->keys);
    index_free(&map->index);
    *map = (struct map){0};
}
