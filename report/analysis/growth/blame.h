/* Adds a verdict to a search: chooses the call path and the function to name for a site's growth.
 */
#ifndef ANALYSIS_BLAME_H
#define ANALYSIS_BLAME_H

#include "report/analysis/growth/sites.h"

/* `outwards` is the step to blame, counted from the owner. */
void blame_site(struct search *search, struct site site, uint32_t outwards,
                const struct growth *growth);

/* For many functions that grow together. If their caller is not the user's, one of them may be. */
void blame_common_caller(struct search *search, struct site functions, const struct growth *growth);

/* `joint` is the grower with its heirs; see handover.h. */
void blame_grower(struct search *search, struct site grower, struct site joint,
                  const struct growth *growth);

/* Past its warm-up, when caches beside a leak have filled. */
double late_growth(const struct search *search, struct site site, const struct growth *growth);

#endif
