/* A map whose keys are two numbers, for the few keys that are looked up for every node of a heap.
 * It gives each distinct key the next index from 0. All zeros is an empty one. */
#ifndef HOLDERS_PAIRS_H
#define HOLDERS_PAIRS_H

#include "report/base/map.h"

enum { RECENT_PAIR_BITS = 9 };

struct pair_map {
    struct map map;
    struct recent_pair {
        uint64_t key[2];
        uint32_t number; /* the index plus 1 */
    } recent[1 << RECENT_PAIR_BITS];
};

static inline uint32_t pair_map_intern(struct pair_map *pairs, uint64_t first, uint64_t second,
                                       bool *added)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (first * golden_ratio + second) * golden_ratio;
    struct recent_pair *recent = &pairs->recent[hash >> (64 - RECENT_PAIR_BITS)];
    *added = false;
    if (!recent->number || recent->key[0] != first || recent->key[1] != second) {
        *recent = (struct recent_pair){{first, second}, 0};
        recent->number = map_intern(&pairs->map, recent->key, sizeof recent->key, added) + 1;
    }
    return recent->number - 1;
}

static inline void pair_map_free(struct pair_map *pairs)
{
    map_free(&pairs->map);
}

#endif
