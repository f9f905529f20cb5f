/* Changes in order of time: the levels that they add up to, their peaks, and fewer, longer
 * stretches for whoever cannot hold them all. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "report/profile/profile.h"

/* One tick of one process, or its exit, which takes back all that it held. It counts from `end`. */
struct moment {
    double start, end;
    uint32_t process;
    uint32_t tick; /* NONE for an exit */
    const struct change *changes;
    size_t change_count;
    double allocated, net; /* in bytes, of those of its changes that are selected */
    bool selects_none;
};

/* In order of their end. */
struct moments {
    struct moment *items;
    size_t count, capacity;
};

struct times {
    double *items;
    size_t count, capacity;
};

/* A process's ticks, on a clock on which it starts at `offset`. `heaps` has a bit for each heap
 * whose changes are selected. It does not set their `process`. The caller frees the array. */
struct moments moments_of(const struct process *process, double offset, unsigned heaps);

static inline void moment_select(struct moment *moment, const struct change *change)
{
    if (change->kind == CHANGE_ALLOCATED) {
        moment->allocated += change->amount->bytes;
        moment->net += change->amount->bytes;
    } else {
        moment->net -= change->amount->bytes;
    }
}

/* In bytes. All zeros is that of an empty heap. */
struct level {
    double allocated, live, peak;
    double peak_time;
};

/* Whether a moment is the last of those that end together, and so count together. */
static inline bool ends_instant(const struct moments *moments, const struct moment *moment)
{
    return moment == array_last(moments) || moment[1].end != moment->end;
}

static inline void level_note_peak(struct level *level, double time)
{
    if (level->live > level->peak) {
        level->peak = level->live;
        level->peak_time = time;
    }
}

/* Sums the moments that end by `until`. Unless `trace` is NULL, it gets the live bytes after each.
 */
struct level level_of(const struct moments *moments, double until, double *trace);

/* Adds to `ends` the end of the last moment in each `width` of time, and sorts them. What is in
 * `ends` already stays exact: a peak, or a mark. */
void join_moments(const struct moments *moments, double width, struct times *ends);

#endif
