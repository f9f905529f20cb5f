/* What changed between two profiles, or between two moments of one. Functions and call paths are
 * matched by name and file. A change within the sampling error is given as 0.
 * Results point into the views and their profiles, which must outlive them. */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "report/profile/owner.h"
#include "report/profile/unseen.h"

/* Of an owner, a function, or a group under --by. */
struct function_change {
    const char *name, *label;
    const char *group; /* of an owner under --by: "KEY=VALUE"; else NULL */
    struct place place;
    double before, after; /* of the paths that it owns, that end in it, or that are in the group */
    double self, total;   /* the significant change of that, and of all that it calls; else 0 */
    double error;         /* half the 95% interval of after - before */
    uint32_t path;        /* of those, the one that changed most; an index into diff.paths */
};

struct function_changes {
    struct function_change *items;
    size_t count, capacity;
};

/* Call paths that differ only in lines, threads or labels are one here. */
struct path_change {
    const struct view *view; /* the newer one, unless only the older has this path */
    uint32_t path;           /* of that view */
    uint32_t owner;          /* its index in diff.owners, or NONE if that did not change */
    double before, after;
    double change; /* after - before, if that is part of a significant change; else 0 */
};

/* The two sides of one path or function. All of its fields add up. */
struct sides {
    struct estimate before, after;
    double died;           /* within one run: see change_variance() */
    double bytes, objects; /* allocated on both sides, for the size of a block */
};

struct diff {
    enum metric metric;
    const struct view *older, *newer; /* the same for two moments of one run */
    bool same_run;                    /* so that blocks alive at both ends add no variance */
    double from, to;                  /* the moments, each in its own view's time */
    double before, after;             /* in all */
    double total, total_error;        /* the change in all, if significant; else 0 */
    double growth;                    /* the sum of the owners' significant increases */
    double smallest_change;           /* that could have been seen, at a site that held nothing */
    struct function_changes owners, functions; /* those that changed; largest signed `self` first */
    struct function_changes groups;            /* all, in the same order */
    struct matching matching;
    ARRAY(struct path_change) paths; /* all with a figure on either side */
    ARRAY(struct sides) sides;       /* beside those */
    double intervals[2];             /* the largest between samples, on each side */
    double threshold;                /* in standard deviations, for a change to be significant */
};

/* Compares two views of the same metric, each at its selected time. */
void diff_views(const struct view *older, const struct view *newer, struct diff *diff);

/* Compares two moments of one view, with from <= to. */
void diff_moments(const struct view *view, double from, double to, struct diff *diff);

void diff_free(struct diff *diff);

static inline const struct unseen *diff_unseen(const struct diff *diff)
{
    return view_unseen(diff->newer) ?: view_unseen(diff->older);
}

#endif
