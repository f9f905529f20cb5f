/* A first pass over a view: how large each process grew, which ones the page keeps apart, and the
 * times at which it must be exact. */
#ifndef WEB_OUTLINE_H
#define WEB_OUTLINE_H

#include "report/profile/view.h"

enum { MOST_SLOTS = 48, MOST_MARKS = 100 };

struct outline {
    struct level *levels; /* these two for each of the profile's processes */
    uint32_t *slots;      /* NONE for one that is only part of the sum */
    size_t slot_count;
    ARRAY(struct mark) marks;  /* in the view's time and order; thinned if there are too many */
    ARRAY(double) exact_times; /* the marks, and the peak of each choice that the page offers */
};

/* `view` has every heap, and the page opens on `heaps`. The processes in `wanted` get slots first,
 * and then the largest. Peaks are sought up to `until` as well as over the whole run. */
struct outline outline_of(const struct view *view, unsigned heaps, double until,
                          const uint32_t *wanted, size_t wanted_count);
void outline_free(struct outline *outline);

#endif
