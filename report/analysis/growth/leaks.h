/* Finds the sites whose live bytes keep growing. docs/finding-a-leak.md gives the method.
 * Results point into the view and its profile, which must outlive them. */
#ifndef ANALYSIS_LEAKS_H
#define ANALYSIS_LEAKS_H

#include "report/profile/view.h"

enum { TREND_POINTS = 32 };

#define GARBAGE_CAVEAT \
    "No old object was collected meanwhile, so this may yet be garbage. A longer run would tell."

struct leak {
    const char *function; /* the innermost one that the user can change */
    uint32_t name;        /* its index in view.names */
    const char *file;     /* of its call; "" if unknown */
    uint32_t line;
    uint32_t path;      /* of the view: the call path that grew most */
    double path_growth; /* that path's part of `growth` */
    uint32_t step;      /* where `function` is in that path */
    size_t path_count;  /* how many call paths hold its memory */
    enum heap heap;
    uint32_t process;     /* the one in which it grew most */
    size_t process_count; /* how many it grows in; the figures are their sums */

    double live;                 /* at the end, before any clean-up on the way out */
    double growth, growth_error; /* since it began; the error is half the 95% interval */
    double bytes_per_second, rate_error;
    double since, until;     /* the stretch of the view's time in which it grew */
    double confidence;       /* that this is not sampling noise, from 0 to 1 */
    double seconds_to_limit; /* for `process`, if nothing changes; NAN if unknown */
    double limit;            /* in bytes */
    const char *limit_name;  /* "the container's memory limit"; NULL if unknown */
    bool freed_at_exit;
    bool may_be_garbage; /* its heap's collector was not seen to free any old object meanwhile */
    double trend[TREND_POINTS]; /* its live bytes in `process`, evenly over that run */
};

/* A large site that looks like a leak at first sight, and is not. */
struct lookalike {
    const char *function;
    uint32_t name; /* these three as in a leak */
    const char *file;
    uint32_t line;
    double live;
    const char *reason; /* "loaded at start-up", "levels off", ... */
};

struct suppressions; /* suppressions.h */

struct leaks {
    ARRAY(struct leak) found, suppressed; /* fastest first */
    ARRAY(struct lookalike) lookalikes;
    const char *unjudged; /* why no run could be judged ("the run is too short"), or NULL */
    bool undated;         /* some snapshots have no times, so their rates are for each snapshot */
    size_t run_count, short_run_count; /* those judged, and those too short */
    size_t site_count;                 /* how many sites were tested */
    double duration;                   /* of the longest run */
    double smallest_growth;            /* a steady leak of this much would have been seen */
    double total_growth;               /* of all in `found` */
};

/* Looks at the view up to its selected time. `suppressions` may be NULL. */
void leaks_find(const struct view *view, const struct suppressions *suppressions,
                struct leaks *leaks);
void leaks_free(struct leaks *leaks);

#endif
