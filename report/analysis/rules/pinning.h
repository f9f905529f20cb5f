/* Which paths pin the pages that others have freed, as far as a recording can tell. */
#ifndef ANALYSIS_PINNING_H
#define ANALYSIS_PINNING_H

#include "report/analysis/findings/inquiry.h"

/* For each path, how many of its live blocks lie among freed ones. The caller frees it. */
double *pinning_blocks(const struct inquiry *inquiry, uint32_t process);

#endif
