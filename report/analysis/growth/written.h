/* How much of a site's growth takes memory. */
#ifndef ANALYSIS_WRITTEN_H
#define ANALYSIS_WRITTEN_H

#include "report/analysis/growth/sites.h"

/* The resident share of what the site added, from 0 to 1. NAN if the input does not say. */
double written_share(const struct search *search, const struct verdict *verdict);

/* How many threads the site added, if its mappings are their stacks; else 0. */
double threads_added(const struct search *search, const struct verdict *verdict);

#endif
