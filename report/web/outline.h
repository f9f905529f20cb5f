/* A first pass over a view: how large each process grew, and the times at which it must be exact.
 */
#ifndef WEB_OUTLINE_H
#define WEB_OUTLINE_H

#include "report/profile/view.h"

enum { MOST_MARKS = 100 };

/* The end of a run keeps its detail however long the run is, for "the last 5 minutes". */
enum { RECENT_SECONDS = 300, RECENT_STEPS = 60 };

struct outline {
    double *trace;        /* the live bytes of the page's heaps after each of the view's moments */
    struct level *levels; /* for each of the profile's processes */
    ARRAY(struct mark) marks;  /* in the view's time and order; thinned if there are too many */
    ARRAY(double) exact_times; /* the marks, and the peak of each choice that the page offers */
};

/* `view` has every heap, and the page opens on `heaps`. Peaks are sought up to `until` as well as
 * over the whole run. */
struct outline outline_of(const struct view *view, unsigned heaps, double until);
void outline_free(struct outline *outline);

#endif
