#include "report/base/map.h"

enum { FIRST_SLOT_COUNT = 16, FIRST_CHUNK_SIZE = 256, CHUNK_DOUBLINGS = 12 };

struct map_slot {
    uint32_t hash;
    uint32_t position; /* the key's index plus one; 0 is an empty slot */
};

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

static struct map_slot *slot_for(const struct map *map, uint32_t hash, const void *key, size_t size)
{
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->slot_count - 1)];
        if (slot->position == 0)
            return slot;
        if (slot->hash != hash)
            continue;
        const struct map_key *held = &map->keys.items[slot->position - 1];
        if (held->size == size && (size == 0 || memcmp(held->bytes, key, size) == 0))
            return slot;
    }
}

static void grow_slots(struct map *map)
{
    size_t count = map->slot_count ? 2 * map->slot_count : FIRST_SLOT_COUNT;
    struct map_slot *slots = xcalloc(count, sizeof *slots);
    for (size_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].position == 0)
            continue;
        size_t place = map->slots[i].hash & (count - 1);
        while (slots[place].position != 0)
            place = (place + 1) & (count - 1);
        slots[place] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->slot_count = count;
}

static const void *keep_copy(struct map *map, const void *key, size_t size)
{
    size_t padded = (size + sizeof(uint32_t)) & ~(sizeof(uint32_t) - 1);
    if (padded > map->spare_size) {
        size_t doublings =
            map->chunks.count < CHUNK_DOUBLINGS ? map->chunks.count : CHUNK_DOUBLINGS;
        map->spare_size = padded + ((size_t)FIRST_CHUNK_SIZE << doublings);
        map->spare = xcalloc(map->spare_size, 1);
        array_push(&map->chunks, map->spare);
    }
    char *copy = map->spare;
    map->spare += padded;
    map->spare_size -= padded;
    return size ? memcpy(copy, key, size) : copy;
}

uint32_t map_intern(struct map *map, const void *key, size_t size, bool *added)
{
    if (2 * map->keys.count >= map->slot_count)
        grow_slots(map);
    uint32_t hash = (uint32_t)hash_bytes(key, size);
    struct map_slot *slot = slot_for(map, hash, key, size);
    if (added)
        *added = slot->position == 0;
    if (slot->position == 0) {
        array_push(&map->keys, (struct map_key){keep_copy(map, key, size), size});
        *slot = (struct map_slot){hash, (uint32_t)map->keys.count};
    }
    return slot->position - 1;
}

uint32_t map_find(const struct map *map, const void *key, size_t size)
{
    if (map->slot_count == 0)
        return MAP_ABSENT;
    return slot_for(map, (uint32_t)hash_bytes(key, size), key, size)->position - 1;
}

void map_free(struct map *map)
{
    array_each(chunk, &map->chunks)
        free(*chunk);
    array_free(&map->chunks);
    array_free(&map->keys);
    free(map->slots);
    *map = (struct map){0};
}
