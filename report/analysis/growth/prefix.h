/* A run as it stood at an earlier time, in which the sites of the whole run can be judged. */
#ifndef ANALYSIS_PREFIX_H
#define ANALYSIS_PREFIX_H

#include "report/analysis/growth/site_growth.h"

/* All zeros is one that has not been read. */
struct prefix {
    struct run run;
    struct bundles bundles; /* as the whole run's, less the tracks that have not begun */
    bool is_read;
};

/* `whole` is the run of a recording, and not of snapshots. Does nothing the second time. */
void prefix_read(struct prefix *prefix, const struct view *view, const struct run *whole,
                 const struct bundles *bundles, double until);
void prefix_free(struct prefix *prefix);

/* `site` is one of the whole run's. */
struct growth prefix_growth(const struct prefix *prefix, struct site site,
                            const struct criteria *criteria);

#endif
