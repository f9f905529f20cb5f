/* The part of a view that decides which stacks are selected and makes paths of them. */
#ifndef PROFILE_PATHS_H
#define PROFILE_PATHS_H

#include "report/profile/origin.h"
#include "report/profile/view.h"

#include <regex.h>

enum filter {
    FILTER_FOCUS,
    FILTER_IGNORE,
    FILTER_THREAD,
    FILTER_OWN,
    FILTER_NOT_OWN,
    FILTER_COUNT
};

struct view_private {
    /* Processes that the selectors cannot tell apart are one group, and share their paths. Nearly
     * always there is one group, so the first has an array to itself. */
    uint32_t *group_of;          /* for each process; NONE if it is not selected */
    uint32_t *first_group_paths; /* for each stack */
    struct map other_index;      /* of (group, stack) */
    ARRAY(uint32_t) other_paths;

    const struct view *lender; /* of view_open_beside(), or NULL */
    struct map name_index;     /* holds the names' texts */
    struct arena steps;        /* of the paths that are not borrowed */
    struct strings labels;
    regex_t filters[FILTER_COUNT];
    bool has_filter[FILTER_COUNT];
    enum origin *origins;   /* for each function; NULL until owner.c is asked */
    uint32_t *owners;       /* for each path, likewise */
    double *teardowns;      /* for each process; NAN until lifetime.c is asked */
    double *added_variance; /* for METRIC_PEAK, to each path; else NULL */
    struct estimate *split; /* after view_split(), each path's figure; else NULL */
};

/* Fills in the view's names, paths and processes. */
bool paths_build(struct view *view, const struct selection *selection, struct error *error);

/* False if the selector was not given. */
static inline bool filter_matches(const struct view *view, enum filter filter, const char *text)
{
    return view->private->has_filter[filter] &&
           regexec(&view->private->filters[filter], text, 0, NULL, 0) == 0;
}

#endif
