/* Finds when the heap was largest, and how much of that height may be chance. */
#ifndef PROFILE_PEAK_H
#define PROFILE_PEAK_H

#include "report/profile/view.h"

struct peak {
    double time;
    struct estimate bytes;
    double excess; /* in standard errors of `bytes` */
};

/* Looks no later than `until`. */
struct peak find_peak(const struct view *view, double until);

#endif
