/* What a collector frees shows as live until a collection finds it dead, and an old object is
 * looked at only by a collection of the whole heap. So such memory is judged as the last of those
 * left it, and what has grown since may be garbage. */
#ifndef ANALYSIS_COLLECTIONS_H
#define ANALYSIS_COLLECTIONS_H

#include "report/analysis/growth/prefix.h"

struct collections {
    const struct view *view;
    const struct run *run;
    const struct bundles *bundles;
    double *collected;   /* for each bundle, the bytes that it allocated and a collector frees */
    ARRAY(double) times; /* by which each one's deaths are in the run */
    size_t before_teardown;
    struct prefix last;    /* up to the last of those */
    struct prefix hopeful; /* the same, with each death as early as it can have been */
};

struct collections collections_of(const struct view *view, const struct run *run,
                                  const struct bundles *bundles);
void collections_free(struct collections *collections);

/* What is left of a site's apparent growth once garbage is allowed for. */
struct growth allow_for_garbage(struct collections *collections, struct site site,
                                struct growth apparent, const struct criteria *criteria);

/* Whether that is why it is undecided. */
bool may_be_garbage(const struct growth *growth);

#endif
