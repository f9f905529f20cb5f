/* --by size and --by lifetime, for whatever ranks or draws a view's estimates. */
#ifndef PROFILE_SPLIT_H
#define PROFILE_SPLIT_H

#include "report/profile/distribution.h"

/* Gives the view a distribution, and a new path for each of its cells, under a first step such as
 * "size=24 B". view_estimates() moves to those. Walks and totals still lead to the old paths. */
bool view_split(struct view *view, enum axis axis, struct error *error);

#endif
