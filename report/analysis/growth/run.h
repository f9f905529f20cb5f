/* One history in which to look for leaks: a recorded process, or a series of snapshots of one. Its
 * changes are sorted by call path, and summed for the paths that no search tells apart (bundle.h).
 *
 *   times    | 0.1 s | 0.2 s | 0.3 s | ...      one step for each tick or snapshot
 *   tracks   | path 7        | path 2    | ...
 *   events   | +  +  -  +  - | +  -  +   | ...  each track's lie together, and name their step */
#ifndef ANALYSIS_RUN_H
#define ANALYSIS_RUN_H

#include "report/analysis/growth/ledger.h"

/* An allocation, a free, or one of each with the same amount, as most temporary blocks make. */
struct event {
    const struct amount *amount;
    uint32_t step;  /* index into run.times */
    uint8_t bucket; /* of a free's age */
    int8_t sign;    /* -1 takes back what an earlier snapshot said */
    bool allocates : 1, frees : 1, by_realloc : 1;
};

/* What was allocated or freed. */
static inline struct estimate event_bytes(const struct event *event)
{
    return (struct estimate){event->sign * event->amount->bytes,
                             event->sign * event->amount->bytes_variance};
}

/* Adds an allocation to what is live, or takes a free off it. */
static inline void event_apply(struct estimate *live, const struct event *event)
{
    double sign = event->sign * (event->allocates - event->frees);
    live->value += sign * event->amount->bytes;
    live->variance += sign * event->amount->bytes_variance;
}

/* One call path's events, in order of time. */
struct track {
    uint32_t path;
    uint32_t event_count;
    struct event *events;
    struct estimate held; /* at the teardown */
};

/* What all tracks did in one step. */
struct step_total {
    double allocated;
    struct estimate live; /* afterwards */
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
    struct step_total *totals; /* for each step */
    ARRAY(struct track) tracks;
    uint32_t *track_plus_one; /* for each of the view's paths */
    struct event *events;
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

/* Reads up to the view's selected time. `wanted` has an item for each path. `clocks` is NULL,
 * or else those of another run of the same members, which save working out the periods again. */
void run_read(const struct view *view, const struct run_members *members, const bool *wanted,
              const struct clocks *clocks, struct run *run);
void run_free(struct run *run);

/* NULL if the path has no event in the run. */
static inline const struct track *track_of(const struct run *run, uint32_t path)
{
    return run->track_plus_one[path] ? &run->tracks.items[run->track_plus_one[path] - 1] : NULL;
}

/* The track's live bytes after everything up to `time`. */
double track_live_at(const struct run *run, const struct track *track, double time);

#endif
