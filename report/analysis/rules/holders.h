/* The findings for a snapshot from `heapprof holders`. Its frames are variables, of which the other
 * rules' talk of functions and allocating would be untrue. */
#ifndef ANALYSIS_RULES_HOLDERS_H
#define ANALYSIS_RULES_HOLDERS_H

#include "report/analysis/findings/inquiry.h"

bool shows_holders(const struct view *view);
rule find_lost_and_held;

#endif
