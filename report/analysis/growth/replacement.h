/* A recording that began by attaching has not seen the frees of older blocks. So a cache that only
 * replaces its entries seems to grow, until it has replaced them all. */
#ifndef ANALYSIS_REPLACEMENT_H
#define ANALYSIS_REPLACEMENT_H

#include "report/analysis/growth/account.h"

/* Makes growth undecided if it may be just that. `resident` is the part of it that is resident. */
struct growth unless_replacing(struct growth growth, double resident, const struct process *process,
                               const struct account *account);

#endif
