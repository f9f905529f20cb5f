/* When a freed block was born (since format 1.1).
 *
 * A cohort is a stretch of 2^n microseconds that starts at a multiple of its width. Ticks lie on
 * the same grid, so a cohort is made of whole ticks or lies inside one. What a cohort allocated,
 * less what was freed of it, is then exactly what survives of it, however much came and went.
 *
 *   time    |       |       |   |   | | | | |
 *   cohorts   wide, long ago          narrow  ^ a free
 *
 * A free whose block comes from an earlier cohort than its own is followed by a birth row: the
 * same stack and bytes, with the cohort as its change. Most blocks die young, and need none. */
#ifndef FORMAT_BIRTHS_H
#define FORMAT_BIRTHS_H

#include "format/records.h"

enum {
    /* A tick is at most 1/64 of the time so far, between 8 ms and 4 s. */
    NARROWEST_TICK_BITS = 13,
    WIDEST_TICK_BITS = 22,
    TICK_SHARE_BITS = 6,

    COHORT_AGE_BITS = 2,   /* a cohort is at most a quarter as wide as the block was old */
    COHORT_WIDTH_BITS = 5, /* of a change: how many times the narrowest tick is doubled */
    COHORT_INDEX_BITS = 26,
    CHANGE_FIRST_BIRTH = 4096,
};

struct cohort {
    uint64_t start;
    unsigned bits; /* its width is 2^bits */
};

/* Rounded down; 0 for 0. */
static inline unsigned log2_of(uint64_t value)
{
    return 63 - __builtin_clzll(value | 1);
}

static inline unsigned tick_bits_at(uint64_t time_us)
{
    unsigned bits = log2_of(time_us >> TICK_SHARE_BITS);
    if (bits < NARROWEST_TICK_BITS)
        return NARROWEST_TICK_BITS;
    return bits < WIDEST_TICK_BITS ? bits : WIDEST_TICK_BITS;
}

static inline struct cohort cohort_around(uint64_t time_us, unsigned bits)
{
    return (struct cohort){time_us >> bits << bits, bits};
}

static inline struct cohort cohort_widened(struct cohort cohort, unsigned bits)
{
    return bits > cohort.bits ? cohort_around(cohort.start, bits) : cohort;
}

static inline uint64_t cohort_end(struct cohort cohort)
{
    return cohort.start + (1ULL << cohort.bits);
}

/* The narrowest there is at that time: two ticks. */
static inline struct cohort cohort_at(uint64_t time_us)
{
    return cohort_around(time_us, tick_bits_at(time_us) + 1);
}

static inline uint32_t change_born_in(struct cohort cohort)
{
    enum { MOST_DOUBLINGS = (1 << COHORT_WIDTH_BITS) - 1 };
    cohort = cohort_widened(cohort, log2_of(cohort.start >> COHORT_INDEX_BITS) + 1);
    unsigned doublings = cohort.bits - NARROWEST_TICK_BITS;
    doublings = doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS;
    uint32_t index = cohort.start >> (NARROWEST_TICK_BITS + doublings);
    return CHANGE_FIRST_BIRTH + (index << COHORT_WIDTH_BITS | doublings);
}

static inline bool change_is_birth(uint32_t change)
{
    return change >= CHANGE_FIRST_BIRTH;
}

static inline struct cohort change_cohort(uint32_t change)
{
    uint64_t code = change - CHANGE_FIRST_BIRTH;
    unsigned bits = NARROWEST_TICK_BITS + code % (1 << COHORT_WIDTH_BITS);
    return (struct cohort){code >> COHORT_WIDTH_BITS << bits, bits};
}

/* The change of the birth row that follows a free, or 0 if it needs none. */
static inline uint32_t change_born(uint64_t born_us, uint64_t freed_us)
{
    struct cohort present = cohort_at(freed_us);
    if (born_us >= present.start)
        return 0;
    unsigned bits = log2_of((freed_us - born_us) >> COHORT_AGE_BITS);
    return change_born_in(cohort_widened(cohort_around(born_us, present.bits), bits));
}

#endif
