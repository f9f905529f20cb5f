/* How much of a site's growth takes memory. */
#ifndef ANALYSIS_WRITTEN_H
#define ANALYSIS_WRITTEN_H

#include "report/analysis/growth/sites.h"

/* For each verdict that is not steady, the resident share of what its site added, from 0 to 1. NAN
 * if the input does not say. The caller frees it. */
double *written_shares(const struct search *search);

/* How many threads the site added, if its mappings are their stacks; else 0. */
double threads_added(const struct search *search, const struct verdict *verdict);

#endif
