/* Finds when the heap was largest, and how much of that height may be chance. */
#ifndef PROFILE_PEAK_H
#define PROFILE_PEAK_H

#include "report/profile/view.h"

struct peak {
    double time;
    struct estimate bytes; /* its variance is widened to cover the excess */
    double excess_bytes;   /* by how much, at most, chance raised it */
};

/* Of one process or (NONE) all, up to `until`. Unless `added_variances` is NULL, it also gets for
 * each path the variance that must be added to its own. */
struct peak find_peak(const struct view *view, uint32_t process, double until,
                      double *added_variances);

#endif
