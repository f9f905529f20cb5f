/* A count for each pair of numbers. All zeros is an empty one. */
#ifndef HOLDERS_TALLIES_H
#define HOLDERS_TALLIES_H

#include "report/holders/graph/pairs.h"

struct tallies {
    struct pair_map index;
    ARRAY(uint32_t) counts;
};

/* It moves at the next call. */
static inline uint32_t *tally(struct tallies *tallies, uint64_t first, uint64_t second)
{
    bool added;
    uint32_t index = pair_map_intern(&tallies->index, first, second, &added);
    if (added)
        array_push(&tallies->counts, 0);
    return &tallies->counts.items[index];
}

static inline void tallies_free(struct tallies *tallies)
{
    pair_map_free(&tallies->index);
    array_free(&tallies->counts);
}

#endif
