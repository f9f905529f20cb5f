/* A leak whose data is copied or reloaded once leaves no function that keeps growing: the one that
 * leaks falls back to nothing, and the one that made the copy rose only once. */
#ifndef ANALYSIS_HANDOVER_H
#define ANALYSIS_HANDOVER_H

#include "report/analysis/growth/sites.h"

/* If `grower` gains at a visible pace but for one fall, and others of `functions` gained as much
 * as it fell, returns it and them as one site, in `room`. Else the site is empty. */
struct site with_heirs(const struct search *search, struct site grower, struct site functions,
                       const struct bundle **room);

#endif
