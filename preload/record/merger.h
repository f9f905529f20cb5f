/* Turns records into fewer records that say the same: it sums the rows of each tick, and joins the
 * ticks that a policy picks. It works in steps, each of which fills at most one block. */
#ifndef PRELOAD_MERGER_H
#define PRELOAD_MERGER_H

#include "format/records.h"
#include "format/shortage.h"
#include "format/vitals.h"
#include "preload/record/chain.h"

enum { VITALS_RECORD_LIMIT = (VITAL_COUNT + 2) * (1 + NUMBER_MAX_SIZE) };

/* Whether the tick that starts at `next` becomes part of the one that starts at `start`. */
typedef bool join_policy(uint64_t start, uint64_t next, enum tick_cause cause);

/* How wide the joined ticks around that time are, as a power of two. */
typedef unsigned width_policy(uint64_t time);

struct merger {
    join_policy *joins;
    width_policy *joined_bits; /* births are made as coarse as the ticks; NULL leaves them */

    /* The tick being summed. Of its vitals and of its shortages, only the last are kept. */
    uint64_t tick_start, reached;
    struct sum *sums;
    size_t sum_count, sum_capacity;
    uint32_t *buckets; /* a sum's index plus one */
    size_t bucket_count;
    size_t vitals_size, shortage_size;
    uint8_t vitals[VITALS_RECORD_LIMIT], shortage[2 * sizeof(struct shortage_record)];
    bool has_rows, draining;
    size_t drained;
    size_t ticks_started;

    /* The block being filled. */
    struct block block;
    size_t output_size, output_target;
    uint8_t output[BLOCK_LIMIT];
};

/* Works for any number of rows, and fastest up to `rows`. Needs no more memory up to
 * `reserved_rows`. Returns NULL when there is no memory. */
struct merger *merger_new(size_t rows, size_t reserved_rows, size_t block_size, join_policy *joins);
void merger_release(struct merger *merger);

/* Starts an empty block. */
void merger_begin_block(struct merger *merger);

enum merge_result { MERGE_DONE, MERGE_BLOCK_FULL, MERGE_NO_MEMORY };

/* Takes records until there are none left or the block is full. Call it again after that.
 * `gap` bytes follow each record. */
enum merge_result merger_take(struct merger *merger, struct decoder *records, size_t gap);

/* Puts out what it holds of the last tick. */
enum merge_result merger_finish(struct merger *merger);

static inline struct span merger_output(const struct merger *merger)
{
    return (struct span){(const char *)merger->output, merger->output_size};
}

#endif
