/* Finds what keeps growing in a process: the sites of every heap and of its mappings, and whatever
 * else the kernel counts. docs/verdicts.md gives the method.
 * Results point into the view and its profile, which must outlive them. */
#ifndef ANALYSIS_LEAKS_H
#define ANALYSIS_LEAKS_H

#include "report/profile/unseen.h"

enum { TREND_POINTS = 32, MOST_OTHER_WAYS = 4, MOST_NEARBY = 3 };

#define REPLACED_CAVEAT \
    "Its workers have been replaced within %s, which bounds it while that goes on."

/* A way to a leak that has less of its growth is not shown. */
#define LEAST_WAY_SHARE 0.05

/* One of the sites that a leak was joined from, or one of the ways to it. */
struct leak_part {
    const struct view *view;
    uint32_t path, step;
    const char *label;
    double growth;
};

struct leak {
    /* Its paths and names are this view's, which for a mapping may be the leaks' own. Growth that
     * no site explains has none: only a made-up name, a cause and a next step. */
    const struct view *view;
    const char *cause, *next_step;
    const char *doubt; /* for one that is undecided: why, and what would tell */

    const char *function; /* the innermost one that the user can change */
    const char *label;    /* the same, told apart from others of that name */
    uint32_t name;        /* its index in view.names */
    const char *file;     /* of its call; "" if unknown */
    uint32_t line;
    uint32_t path;      /* of the view: the call path that grew most */
    double path_growth; /* that path's part of `growth` */
    uint32_t step;      /* where `function` is in that path */
    size_t path_count;  /* how many call paths hold its memory */
    enum heap heap;
    uint32_t process;      /* the one in which it grew most */
    size_t process_count;  /* how many it grew in, side by side or in turn */
    size_t restarts;       /* how many of those began after another had ended */
    bool has_ended;        /* `process` has, so there is no outlook */
    double replaced_after; /* nor is there if its master replaces its workers: the longest life */

    ARRAY(struct leak_part) parts; /* in `process`, largest first */
    size_t spread_over;     /* that many functions, of which `function` is only the common caller */
    bool has_library_parts; /* which made objects with none of the user's code on the stack */
    bool keeper_is_unknown; /* all did */
    bool was_handed_over;   /* see handover.h */
    bool may_be_recycled, has_recycled_parts; /* see free_lists.h */
    const struct step *nearby[MOST_NEARBY];   /* then, the user's functions that ran meanwhile */
    struct leak_part other_ways[MOST_OTHER_WAYS]; /* than `path`; `growth` is a share, or 0 */

    double live;                 /* at the end, before any clean-up on the way out */
    double growth, growth_error; /* since it began; the error is half the 95% interval */
    double bytes_per_second, rate_error;
    double since, until;     /* the stretch of the view's time in which it grew */
    double confidence;       /* that this is not sampling noise, from 0 to 1 */
    double seconds_to_limit; /* for `process`, at this rate; NAN if unknown, or it has ended */
    double limit;            /* in bytes */
    const char *limit_name;  /* "the container's memory limit"; NULL if unknown */
    double unwritten_share;  /* of `growth`, for blocks. That of mappings is left out of it. */
    bool freed_at_exit;
    bool may_be_garbage;        /* it is undecided, because no collection has judged it */
    double trend[TREND_POINTS]; /* its live bytes in `process`, evenly over that run */
};

/* In bytes a second: what the forecasts go by. */
static inline double resident_rate(const struct leak *leak)
{
    return leak->bytes_per_second * (1 - leak->unwritten_share);
}

static inline bool leak_is_of_chunks(const struct leak *leak)
{
    return leak->view && leak->view->selection.chunks == CHUNKS_ONLY;
}

/* Whether its function is on a path of its view. */
static inline bool leak_is_on_path(const struct leak *leak, uint32_t path)
{
    const struct path *own = &leak->view->paths.items[path];
    for (uint32_t i = 0; i < own->depth; i++)
        if (own->steps[i].name == leak->name)
            return true;
    return false;
}

static inline bool has_outlook(const struct leak *leak)
{
    return !leak->has_ended && leak->replaced_after == 0;
}

/* A site that holds less of the peak is not what a reader would suspect. */
#define LOOKALIKE_SHARE 0.05

/* A large site that looks like a leak at first sight, and is not. */
struct lookalike {
    const char *function, *label; /* these four as in a leak */
    const char *file;
    uint32_t line;
    double live;
    const char *reason; /* "loaded at start-up", "levels off", ... */
};

struct suppressions; /* suppressions.h */

/* An ARRAY with a name, so that it can be pointed to. Fastest first. */
struct leak_list {
    struct leak *items;
    size_t count, capacity;
};

struct leaks {
    struct leak_list found, suppressed;
    struct leak_list undecided; /* growth that may or may not be a leak */
    ARRAY(struct lookalike) lookalikes;
    const char *unjudged; /* why no run could be judged ("the run is too short"), or NULL */
    bool lacks_births;    /* some input has none, and was judged by its slope alone */
    bool undated;         /* some snapshots have no times, so their rates are for each snapshot */
    size_t run_count, short_run_count; /* those judged, and those too short */
    size_t site_count;                 /* how many sites were tested */
    double duration;                   /* of the longest run */
    double smallest_growth;            /* a steady leak of this much would have been seen */
    double total_growth;               /* of all in `found` */
    double undecided_growth;

    /* Why the kernel's count was not examined, or NULL. `is_blind` if it should have been. */
    const char *unaccounted;
    size_t unaccounted_count; /* of runs */
    bool is_blind;
    const struct unseen *unseen;    /* or NULL */
    double resident_growth;         /* of that count, since the warm-up */
    struct view *mappings, *chunks; /* if the given view hides them */
};

/* Looks at the view up to its selected time. `suppressions` may be NULL. */
void leaks_find(const struct view *view, const struct suppressions *suppressions,
                struct leaks *leaks);
void leaks_free(struct leaks *leaks);

/* Sentences on what was examined, and on what was not. The caller frees them. */
char *leaks_scope(const struct leaks *leaks);

#endif
