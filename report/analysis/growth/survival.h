/* The test for a leak: a leak leaves survivors from every stretch of the run, while a cache, a pool
 * or a crowd of sessions leaves only young ones, or only early ones. docs/verdicts.md gives
 * the method. */
#ifndef ANALYSIS_SURVIVAL_H
#define ANALYSIS_SURVIVAL_H

#include "report/analysis/growth/ledger.h"

/* Growth fades if it keeps less than this share of its pace from one quarter of the run to the
 * next. It lies midway, in ratio, between a leak that slows as a square root (0.84) and a cache
 * that is 98% full at the end (0.37). */
#define FADING 0.55

/* Below this many seconds, a start-up or a load cannot be told from the rest. */
#define SHORTEST_GROWTH 1.0

/* Growth that has gone on for this many seconds is more than a program that settles in. */
#define LASTING_SECONDS 60.0

#define Z_99 2.58

struct criteria {
    double z;            /* the deviations by which growth must stand out of the sampling noise */
    double least_growth; /* in bytes; less is not worth a report */
};

enum course { COURSE_STEADY, COURSE_UNDECIDED, COURSE_LEAKING };

struct growth {
    enum course course;
    const char *remark; /* why it is undecided, or why growth is no leak; else NULL */

    /* These five are set unless it is steady. */
    double since, until;
    struct estimate amount;
    double z;
    enum clock clock; /* on which it is spread evenly */

    bool fades;
    bool doubles; /* it was seen only as a buffer or table that is replaced by ever larger ones */
};

struct growth growth_of(const struct ledger *ledger, const struct criteria *criteria);

/* Undecided if the births of the survivors look like a leak up to the time at which they end. Work
 * that went on afterwards may have been of another kind. Else `overall`, the whole run's verdict.
 */
struct growth unless_it_stopped(struct growth overall, const struct ledger *ledger,
                                const struct criteria *criteria);

/* The one that says more. */
struct growth graver(struct growth one, struct growth other);

static inline struct growth undecided(struct growth growth, const char *why)
{
    growth.course = COURSE_UNDECIDED;
    growth.remark = why;
    return growth;
}

static inline struct stretch past_warm_up(const struct growth *growth)
{
    return later_part((struct stretch){growth->since, growth->until});
}

static inline double growth_rate(const struct growth *growth)
{
    return growth->amount.value / (growth->until - growth->since);
}

/* A steady leak of this many bytes is found 19 times in 20. */
double smallest_leak(const struct criteria *criteria, double interval);

#endif
