/* A site's live bytes over time, with the sampling variance of the change between any two points.
 * That is far less than the sum of the points' own variances when most blocks are alive at both. */
#ifndef ANALYSIS_CURVE_H
#define ANALYSIS_CURVE_H

#include "report/analysis/growth/run.h"

enum { CURVE_POINTS = 128 };

struct curve {
    size_t count;
    double time[CURVE_POINTS], value[CURVE_POINTS];
    double *variances; /* count by count */
};

/* Each point is the lowest reading in its stretch of the run, so brief garbage does not show. */
struct curve curve_of(const struct run *run, struct site site);

/* The lowest point after each large fall. Has no points unless the curve has teeth. */
struct curve curve_troughs(const struct curve *curve, size_t end);

/* These cut the points from `first` up to `end` into at most `parts`, and keep one for each. */
struct curve curve_means(const struct curve *curve, size_t first, size_t end, size_t parts);
struct curve curve_lows(const struct curve *curve, size_t first, size_t end, size_t parts);

void curve_free(struct curve *curve);

/* The deepest fall from any earlier point, among the points from `first` up to `end`. */
double curve_largest_fall(const struct curve *curve, size_t first, size_t end);

/* Whether its deep falls are sudden, as when a batch is freed or garbage is collected. */
bool curve_drops(const struct curve *curve, size_t first, size_t end);

/* The variance of a weighted sum of the points, whose weights add up to 0. */
double curve_contrast_variance(const struct curve *curve, const double *weights);

static inline double curve_variance(const struct curve *curve, size_t from, size_t to)
{
    return curve->variances[from * curve->count + to];
}

#endif
