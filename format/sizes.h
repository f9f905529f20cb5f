/* The sizes of blocks, and which were temporary (since format 1.1). Neither takes a row of its own.
 *
 * A sample's bytes divided by its objects round to its block's size. Rows are summed only within a
 * size class, and a mean lies among its terms, so every row still tells its class. */
#ifndef FORMAT_SIZES_H
#define FORMAT_SIZES_H

#include "format/records.h"

/* Present if the rows are as described here. */
#define FACT_SIZES "sizes"

/* Flags above a row's change. The reader of 1.0 keeps only the 32 bits below them. */
#define CHANGE_TEMPORARY (1ULL << 32)   /* freed by their thread before it allocated again */
#define CHANGE_MIXED_SIZES (1ULL << 33) /* a sum of blocks that are not all of one size */

/* Class n holds the sizes above 2^(n-1), up to 2^n. Class 0 holds 0 and 1. */
enum { SIZE_CLASSES = 65 };

static inline unsigned size_class_of(uint64_t size)
{
    return size > 1 ? 64 - __builtin_clzll(size - 1) : 0;
}

/* 0 for a part of a mapping, which is no object. */
static inline uint64_t weight_block_size(const struct weight *weight)
{
    if (weight->objects == OBJECT_UNIT)
        return weight->bytes;
    if (weight->objects == 0)
        return 0;
    return (weight->bytes * OBJECT_UNIT + weight->objects / 2) / weight->objects;
}

#endif
