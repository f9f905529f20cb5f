/* How a view's blocks spread over sizes, or over lifetimes.
 *
 * A cumulative metric spreads all that was allocated (or was temporary), and the others what is
 * live. A live block's lifetime is its age so far. */
#ifndef PROFILE_DISTRIBUTION_H
#define PROFILE_DISTRIBUTION_H

#include "format/sizes.h"
#include "report/profile/view.h"

enum axis { AXIS_NONE, AXIS_SIZE, AXIS_LIFETIME };

/* A bin's number is a change's size_class, or the change_age_bucket() of a free. Beyond those is
 * one for the blocks that are still alive, or for the mappings that were unmapped in part. */
enum { BIN_REST = SIZE_CLASSES, BIN_COUNT };

struct bin {
    struct amount amount;
    enum { BIN_UNUSED, BIN_OF_ONE_SIZE, BIN_OF_MIXED_SIZES } use;
    double block_size; /* if it is of one size */
};

/* Adds a change's blocks, or with a `sign` of -1 takes them away. */
void bin_add(struct bin *bin, const struct change *change, double sign);

/* One path's part of one bin. */
struct cell {
    uint32_t path, number;
    struct bin bin;
};

struct distribution {
    const struct view *view;
    enum axis axis;
    struct bin bins[BIN_COUNT];
    ARRAY(struct cell) cells; /* none is empty */
    struct amount total;
    struct amount temporary; /* of the total, under a cumulative metric */
    bool has_counts;         /* the ages of live blocks are known only in bytes */
    unsigned first_bin;      /* takes in those below it, which are too young to tell apart */
};

/* The axis that --by names. A tag or label of the same name comes first. */
enum axis axis_named(const struct profile *profile, const char *key);
const char *axis_name(enum axis axis);

/* At the view's time. Fails, and says why, if an input or the metric cannot tell. */
bool distribution_open(struct distribution *distribution, const struct view *view, enum axis axis,
                       struct error *error);
void distribution_close(struct distribution *distribution);

/* In bytes, both included, or in seconds, the upper one excluded. Not for BIN_REST. */
struct bounds {
    double lower, upper;
};

struct bounds bin_bounds(enum axis axis, unsigned number);

/* The same for a size class, but only its size if every block has that. */
struct bounds size_bounds(const struct bin *bin, unsigned number);

/* "17 to 32 B", "under 1 ms", "4 ms to 16 ms", "still alive". */
struct formatted bin_range(enum axis axis, unsigned number);

/* The same, but "24 B" if every block has that size. */
struct formatted size_label(const struct bin *bin, unsigned number);

struct formatted distribution_label(const struct distribution *distribution, unsigned number);

#endif
