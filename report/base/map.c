/*   slots   | hash, 2 |  empty  | hash, 1 |  empty  |    linear probing; at most half are taken
 *                   `-------.         |
 *                     .-----|---------'
 *   keys            | 1st | 2nd |                        in order of arrival, so an index is stable
 *                      |     |
 *   copies          "main" "parse"                       in an arena, so a key never moves */
#include "report/base/map.h"

enum { FIRST_SLOT_COUNT = 16 };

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

/* With a zero after it, so that a key of text is a string. */
static const void *keep_copy(struct map *map, const void *key, size_t size)
{
    void *copy = arena_allocate(&map->copies, size + 1);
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
    arena_free(&map->copies);
    array_free(&map->keys);
    free(map->slots);
    *map = (struct map){0};
}
