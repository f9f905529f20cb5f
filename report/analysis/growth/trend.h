/* Judges the shape of a site's curve: does it keep growing? */
#ifndef ANALYSIS_TREND_H
#define ANALYSIS_TREND_H

#include "report/analysis/growth/growth.h"

/* What happens in this share of a run may be its start-up. */
#define WARM_UP 0.25

struct trend {
    bool leaks;
    struct growth growth; /* if it leaks */
    const char *shape;    /* if not, what it does instead: "levels off" */
    double until;         /* the end, or when its clean-up began */
    double largest_fall;  /* between start-up and then */
};

/* `given_back` is the most that the code around this site was seen to free at once. A late rise
 * must dwarf that, as well as the site's own falls, not to be taken for one more tooth. */
struct trend trend_of(const struct run *run, struct site site, const struct criteria *criteria,
                      double given_back);

#endif
