/* A bundle is the sum of some tracks of a run. A search judges nothing finer, so it takes as long
 * for a million call paths as for the few bundles that they fall into. */
#ifndef ANALYSIS_BUNDLE_H
#define ANALYSIS_BUNDLE_H

#include "report/analysis/growth/run.h"

/* What a bundle did in one step of its run, in bytes. */
struct flow {
    uint32_t step;
    double allocated, resized;
    struct estimate net;
    struct estimate survivors; /* of what was allocated, at the teardown */
};

struct bundle {
    const struct track **tracks;
    size_t track_count;

    /* These are set by bundles_sum(). */
    uint32_t number;          /* its place among the run's bundles */
    ARRAY(struct flow) flows; /* in order of time */
    struct deaths deaths;     /* without births, each as long ago as its age bucket allows */
    double allocated, objects;
    struct estimate held; /* at the teardown */
};

/* Each of a run's tracks is in one. */
struct bundles {
    ARRAY(struct bundle) all;
    const struct track **tracks; /* those of each bundle lie together here */
};

void bundles_sum(struct bundles *bundles, const struct view *view, const struct run *run);
void bundles_free(struct bundles *bundles);

/* A set of bundles: a place in the program that may leak. */
struct site {
    const struct bundle **bundles;
    size_t count;
};

/* Declares `track` as a pointer to each track of a site in turn. */
#define site_each_track(track, site)                                                    \
    for (size_t bundle_ = 0, track_ = 0; bundle_ < (site).count; bundle_++, track_ = 0) \
        for (const struct track *track; /* NOLINT(bugprone-macro-parentheses) */        \
             track_ < (site).bundles[bundle_]->track_count &&                           \
             ((track) = (site).bundles[bundle_]->tracks[track_]);                       \
             track_++)

/* There must be room after the bundles of `to`. */
static inline void site_append(struct site *to, struct site part)
{
    memcpy(to->bundles + to->count, part.bundles, part.count * sizeof *part.bundles);
    to->count += part.count;
}

size_t site_track_count(struct site site);
struct estimate site_held(struct site site);

/* In bytes and objects, without variances. */
struct amount site_allocated(struct site site);

/* The site's live bytes after everything up to `time`. */
struct estimate site_live_at(const struct run *run, struct site site, double time);

static inline double site_growth(const struct run *run, struct site site, double from, double to)
{
    return site_live_at(run, site, to).value - site_live_at(run, site, from).value;
}

#endif
