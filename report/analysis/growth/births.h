/* Works out, for each of a run's tracks, when the blocks that were freed had been born. */
#ifndef ANALYSIS_BIRTHS_H
#define ANALYSIS_BIRTHS_H

#include "report/analysis/growth/run.h"

/* From a recording's birth rows. Sets the tracks' deaths, and what survives of each allocation. */
void match_births(const struct view *view, struct run *run);

/* From the frees' age buckets, which only bound it. Sets the deaths alone. */
void bound_births(struct run *run);

#endif
