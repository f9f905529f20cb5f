/* The part of a view that decides which stacks are selected and makes paths of them. */
#ifndef PROFILE_PATHS_H
#define PROFILE_PATHS_H

#include "report/profile/view.h"

struct view_private {
    /* Processes that the selectors cannot tell apart are one group, and share their paths. Nearly
     * always there is one group, so the first has an array to itself. */
    uint32_t *group_of;          /* for each process; NONE if it is not selected */
    uint32_t *first_group_paths; /* for each stack */
    struct map other_index;      /* of (group, stack) */
    ARRAY(uint32_t) other_paths;

    struct map name_index, path_index; /* these hold the names' texts and the paths' steps */
    struct strings labels;
    double *added_variance; /* for METRIC_PEAK, to each path; else NULL */
};

/* Fills in the view's names, paths and processes. */
bool paths_build(struct view *view, const struct selection *selection, struct error *error);

#endif
