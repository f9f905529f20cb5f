/* Searches one run for the places that leak. A function is tested as a whole, which finds a leak
 * that is spread over its call paths, and then line by line and caller by caller, which finds one
 * that hides among them. */
#ifndef ANALYSIS_SITES_H
#define ANALYSIS_SITES_H

#include "report/analysis/growth/site_growth.h"

/* A function with less of a site's growth is not named. */
#define LEAST_MEMBER_SHARE 0.05

/* One of several functions that were judged together. */
struct member {
    uint32_t path; /* that grew most */
    double share;  /* of the growth */
};

struct verdict {
    struct site site;
    uint32_t path, step; /* the path that grew most, and the function to blame in it */
    double path_share;   /* of the growth, in that path and its twins in other threads and lines */
    bool suppressed;
    struct growth growth;
    ARRAY(struct member) members; /* largest first */
    size_t functions;             /* how many grew, if several were judged together */
    bool was_handed_over;         /* see handover.h */
};

struct search {
    const struct view *view;
    const struct run *run;
    bool *suppressed, *loading; /* for each path */
    size_t run_count;           /* how many runs share the chance of a false alarm */

    /* The results, which point into the run. Verdicts are the leaks, and the other functions that
     * hold enough to have been tested. */
    struct criteria criteria;
    size_t site_count;
    ARRAY(struct verdict) verdicts;
    struct bundles bundles;
    const struct bundle **sorted; /* what the sites point into */

    /* Only while it searches. */
    struct collections *collections;
    struct saturation *saturation;
};

void search_run(struct search *search);
void search_free(struct search *search);

#endif
