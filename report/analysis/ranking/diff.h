/* What changed between two profiles, or between two moments of one. Functions and call paths are
 * matched by name. A change within the sampling error is given as 0.
 * Results point into the views and their profiles, which must outlive them. */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "report/profile/owner.h"

struct function_change {
    const char *name;
    const char *file; /* "" if unknown */
    uint32_t line;
    const char *caller; /* for a wrapper, the user's function behind most of it; else NULL */
    struct place caller_place;
    double before, after; /* its own figure, without its callees' */
    double self, total;   /* the significant change, without and with its callees; else 0 */
    double error;         /* half the 95% interval of after - before */
};

/* Call paths that differ only in lines, threads or labels are one here. */
struct path_change {
    const struct view *view; /* the newer one, unless only the older has this path */
    uint32_t path;           /* of that view */
    double before, after;
    double change;   /* after - before, if that is part of a significant change; else 0 */
    double variance; /* of after - before */
};

struct diff {
    enum metric metric;
    const struct view *older, *newer; /* the same for two moments of one run */
    bool same_run;                    /* so that blocks alive at both ends add no variance */
    double from, to;                  /* the moments, each in its own view's time */
    double before, after;             /* in all */
    double total, total_error;        /* the change in all, if significant; else 0 */
    double growth;                    /* the sum of the significant increases */
    double smallest_change;           /* that could have been seen, at a site that held nothing */
    size_t site_count;                /* how many were tested */
    ARRAY(struct function_change) functions; /* those that changed; largest signed `self` first */
    ARRAY(struct path_change) paths;         /* all with a figure on either side */
};

/* The step of a path that the user can change. */
static inline uint32_t diff_blamed_step(const struct diff *diff, const struct path_change *path)
{
    return (void)diff, path_owner(path->view, path->path);
}

/* Compares two views of the same metric, each at its selected time. */
void diff_views(const struct view *older, const struct view *newer, struct diff *diff);

/* Compares two moments of one view, with from <= to. */
void diff_moments(const struct view *view, double from, double to, struct diff *diff);

void diff_free(struct diff *diff);

#endif
