/* The one rule that `run` also applies, and that comes before every other. */
#ifndef ANALYSIS_OUT_OF_MEMORY_H
#define ANALYSIS_OUT_OF_MEMORY_H

#include "report/analysis/findings/inquiry.h"

#define OUT_OF_MEMORY "out-of-memory"

/* Adds a finding for each process that died or failed for want of memory, deaths first. */
void explain_failures(const struct view *view, struct findings *findings);

#endif
