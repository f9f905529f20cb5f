/* What each site of a view holds now, and what it has done lately. */
#ifndef ANALYSIS_ACTIVITY_H
#define ANALYSIS_ACTIVITY_H

#include "report/profile/view.h"

enum { TREND_LENGTH = 48 };

struct site_activity {
    const char *name;           /* of the innermost function that the user can change */
    uint32_t path, step;        /* its heaviest path, and its place in that */
    struct estimate figure;     /* in the view's metric */
    double growth;              /* of its live bytes, per second; 0 if within the sampling error */
    double allocation;          /* bytes per second */
    double trend[TREND_LENGTH]; /* its live bytes, evenly through the window */
};

struct activity {
    const struct view *view;
    double window; /* in seconds, up to the view's time */
    struct site_activity all;
    ARRAY(struct site_activity) sites;
};

enum activity_order { BY_FIGURE, BY_GROWTH, BY_ALLOCATION, BY_NAME, ORDER_COUNT };

/* Looks back `window` seconds, but not into the start-up unless that is INFINITY. Free `sites`
 * afterwards. */
struct activity activity_of(const struct view *view, double window);

/* Figures go from the largest, and names from A. */
void activity_sort(struct activity *activity, enum activity_order order, bool reversed);

#endif
