/* What became of the memory that something took in each period of a history: how much of it is
 * still there at the end, and when the rest was freed. */
#ifndef ANALYSIS_LEDGER_H
#define ANALYSIS_LEDGER_H

#include "report/analysis/growth/clocks.h"

#include <math.h>

struct death {
    uint32_t born, died; /* periods */
    struct estimate amount;
};

/* An ARRAY with a name, so that it can be pointed to. */
struct deaths {
    struct death *items;
    size_t count, capacity;
};

struct ledger {
    const struct clocks *clocks;
    struct estimate *survivors; /* for each period */
    struct deaths deaths;

    bool is_floor;
    double trough_error; /* how far a floor can seem to rise, only by when it was looked at */
    /* For a floor of samples: at each period's end, the variance of those that were later replaced
     * by others, which makes a level wander. Else NULL. */
    const double *wander;
};

struct ledger ledger_new(const struct clocks *clocks);

/* The ledger of a curve, as if every fall freed what came last. Its survivors are the curve's
 * floor: the memory that it never gave back. `levels` has an item for each period. */
struct ledger ledger_of_floor(const struct clocks *clocks, const struct estimate *levels);

void ledger_free(struct ledger *ledger);

/* Some of an estimate's bytes, with their share of its variance. */
static inline struct estimate part_of(struct estimate whole, double bytes)
{
    double share = whole.value > 0 && whole.variance > 0 ? bytes / whole.value : 0;
    return (struct estimate){bytes, share * whole.variance};
}

/* How far it stands out of its sampling noise. */
static inline double deviations(struct estimate estimate)
{
    return estimate.value / sqrt(fmax(estimate.variance, 1));
}

#endif
