/* One history in which to look for leaks: a recorded process, or a series of snapshots of one. Its
 * changes are sorted by call path, so that the curve of any set of paths is quick to draw.
 *
 *   times    | 0.1 s | 0.2 s | 0.3 s | ...      one step for each tick or snapshot
 *   tracks   | path 7        | path 2    | ...
 *   events   | +  +  -  +  - | +  -  +   | ...  each track's lie together, and name their step */
#ifndef ANALYSIS_RUN_H
#define ANALYSIS_RUN_H

#include "report/analysis/growth/ledger.h"

struct event {
    uint32_t step;          /* index into run.times */
    uint32_t bucket;        /* of a free's age; NONE for an allocation */
    double bytes, variance; /* what was allocated or freed */
    double surviving;       /* of an allocation's bytes, at the teardown */
    bool by_realloc;
};

/* Adds an allocation to what is live, or takes a free off it. */
void event_apply(struct estimate *live, const struct event *event);

/* One call path's events, in order of time. */
struct track {
    uint32_t path;
    size_t first_event, event_count;
    double allocated, objects;
    struct estimate held; /* at the teardown */
    struct deaths deaths; /* without births, each as long ago as its age bucket allows */
};

struct run {
    uint32_t process; /* the last, for a series of snapshots */
    bool of_snapshots;
    bool undated; /* its snapshots have no times, and stand a second apart */
    bool over;    /* the process has ended */
    bool has_births;
    double start, end;
    struct clocks clocks; /* a period for each step up to the process's teardown */
    double interval;
    double peak; /* of all its live bytes */
    ARRAY(double) times;
    ARRAY(struct track) tracks;
    ARRAY(struct event) events;
};

/* The processes of one run, in order of time. */
struct run_members {
    ARRAY(uint32_t) processes;
};

struct run_list {
    ARRAY(struct run_members) runs;
};

/* Leaves out the inputs that do not say what is live. */
struct run_list run_list_of(const struct view *view);
void run_list_free(struct run_list *list);

/* How many of a series of snapshots were taken by the view's selected time. */
size_t run_snapshot_count(const struct view *view, const struct run_members *members);

/* Reads up to the view's selected time. `wanted` has an item for each path. */
void run_read(const struct view *view, const struct run_members *members, const bool *wanted,
              struct run *run);
void run_free(struct run *run);

static inline const struct event *events_of(const struct run *run, const struct track *track)
{
    return run->events.items + track->first_event;
}

/* A set of tracks: a place in the program that may leak. */
struct site {
    const struct track **tracks;
    size_t count;
};

/* The site's live bytes after everything up to `time`. */
struct estimate site_live_at(const struct run *run, struct site site, double time);

static inline double site_growth(const struct run *run, struct site site, double from, double to)
{
    return site_live_at(run, site, to).value - site_live_at(run, site, from).value;
}

#endif
