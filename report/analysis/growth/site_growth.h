/* Judges one site: by the births of its survivors, and by the slope of its floor. */
#ifndef ANALYSIS_SITE_GROWTH_H
#define ANALYSIS_SITE_GROWTH_H

#include "report/analysis/growth/bundle.h"
#include "report/analysis/growth/survival.h"

struct growth growth_of_site(const struct run *run, struct site site,
                             const struct criteria *criteria);

/* By its floor alone, as if its deepest fall had not happened. */
struct growth growth_but_for_fall(const struct run *run, struct site site,
                                  const struct criteria *criteria);

double deepest_fall_of(const struct run *run, struct site site);

/* What a site that does not leak does instead: "levels off". */
const char *habit_of_site(const struct run *run, struct site site);

#endif
