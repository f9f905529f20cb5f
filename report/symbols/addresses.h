/* Every source of names answers for many addresses in one pass over its own data. */
#ifndef SYMBOLS_ADDRESSES_H
#define SYMBOLS_ADDRESSES_H

#include <stddef.h>
#include <stdint.h>

/* In ascending order. */
struct addresses {
    const uint64_t *items;
    size_t count;
};

/* The indices from `first` up to, but not including, `end`. */
struct index_range {
    size_t first, end;
};

/* For qsort(), of items that are or start with a uint64_t. */
static inline int compare_addresses(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static inline size_t addresses_below(struct addresses addresses, uint64_t limit)
{
    size_t low = 0, high = addresses.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (addresses.items[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Those that are at least `start` and below `end`. */
static inline struct index_range addresses_within(struct addresses addresses, uint64_t start,
                                                  uint64_t end)
{
    size_t first = addresses_below(addresses, start);
    if (first == addresses.count || addresses.items[first] >= end)
        return (struct index_range){first, first};
    return (struct index_range){first, addresses_below(addresses, end)};
}

#endif
