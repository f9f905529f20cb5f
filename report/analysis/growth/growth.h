/* Tests of whether a stretch of a curve shows growth that is real, spread out and still going on.
 * trend.c chooses the stretches. */
#ifndef ANALYSIS_GROWTH_H
#define ANALYSIS_GROWTH_H

#include "report/analysis/growth/curve.h"

struct criteria {
    const struct run *run;
    double z;             /* the deviations by which growth must stand out of the sampling noise */
    double least_growth;  /* in bytes; less is not worth a report */
    double shortest_span; /* in seconds; less is a one-off */
    double start, end;    /* of the run */
};

struct growth {
    double since, until;
    double rate, rate_variance; /* in bytes a second */
    double z;
};

/* What an earlier, faster rise may still add to a stretch as it dies away. */
struct tail {
    bool follows_rise;
    double bytes;
};

/* For a curve that hardly ever falls. Tests the points from `first` up to `end`. */
bool grows_steadily(const struct curve *curve, size_t first, size_t end,
                    const struct criteria *criteria, struct tail tail, struct growth *growth);

/* For a few points that stand for a restless curve: its means, lows or troughs. With
 * `may_be_uneven`, points that only rise are trusted without lying near a line. */
bool grows_on_the_whole(const struct curve *curve, bool may_be_uneven,
                        const struct criteria *criteria, struct tail tail, struct growth *growth);

#endif
