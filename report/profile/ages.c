#include "report/profile/ages.h"

#include "format/births.h"

#include <math.h>
#include <sys/param.h>

/* What was born before edge b is at least in bucket b + 1. In seconds on the process's clock. */
struct edges {
    double times[AGE_BUCKETS];
    unsigned first_bucket;
};

/* Of the widest cohort or tick around a time, as a power of two. */
static unsigned widest_around(const struct process *process, uint64_t time_us)
{
    unsigned bits = cohort_at(time_us).bits;
    array_each(birth, &process->births) {
        struct cohort cohort = change_cohort(birth->cohort);
        if (cohort.start <= time_us && time_us < cohort_end(cohort))
            bits = MAX(bits, cohort.bits);
    }
    array_each(tick, &process->ticks) {
        if (tick->start * 1e6 <= time_us && time_us < tick->end * 1e6)
            bits = MAX(bits, log2_of(llround(tick->start * 1e6) ^ llround(tick->end * 1e6)) + 1);
    }
    return MIN(bits, 62);
}

/* An edge inside a cohort would part a free from its allocation, so each moves to the nearest edge
 * of the cohorts there. It is given up if that could be over a quarter of the age away. */
static struct edges edges_at(const struct process *process, double now)
{
    struct edges edges = {0};
    for (unsigned bucket = 0; bucket < AGE_BUCKETS; bucket++) {
        double age_us = (double)age_bucket_limit_us(bucket), time_us = now * 1e6 - age_us;
        edges.times[bucket] = -INFINITY;
        if (time_us <= 0)
            continue;
        double width = ldexp(1, (int)widest_around(process, (uint64_t)time_us));
        edges.times[bucket] = round(time_us / width) * width / 1e6;
        if (width > age_us / 2)
            edges.first_bucket = bucket + 1;
    }
    return edges;
}

static unsigned bucket_of(const struct edges *edges, double born)
{
    unsigned bucket = edges->first_bucket;
    while (born < edges->times[bucket])
        bucket++;
    return bucket;
}

struct path_ages {
    double bytes[AGE_BUCKETS];
    double variance;
};

/* Every free is first taken from its own tick's bucket. Its birth, if it has one, then moves it. */
static void follow_changes(const struct view *view, uint32_t index, const struct edges *edges,
                           struct path_ages *paths)
{
    const struct process *process = view_process(view, index);
    double last_start = -INFINITY;
    array_each(moment, view_moments(view, index)) {
        if (moment->tick == NONE || !view_counts(view, moment, view->at))
            continue;
        last_start = process->ticks.items[moment->tick].start;
        unsigned bucket = bucket_of(edges, last_start);
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            paths[at.path].bytes[bucket] += change_sign(at.change) * at.change->amount->bytes;
            paths[at.path].variance += change_sign(at.change) * at.change->amount->bytes_variance;
        }
    }
    array_each(birth, &process->births) {
        uint32_t path = view_path_of(view, index, birth->stack);
        if (birth->freed > last_start || path == NONE)
            continue;
        paths[path].bytes[bucket_of(edges, birth->freed)] += birth->bytes;
        paths[path].bytes[bucket_of(edges, change_cohort(birth->cohort).start / 1e6)] -=
            birth->bytes;
    }
}

/* Where ticks were joined, a free can be taken from too young a bucket. The next one then pays. */
static void list_path(struct ages *ages, uint32_t path, const struct path_ages *own)
{
    double live = 0, owed = 0;
    for (unsigned bucket = 0; bucket < AGE_BUCKETS; bucket++)
        live += own->bytes[bucket];
    double unlisted = live;
    for (unsigned bucket = 0; bucket < AGE_BUCKETS && unlisted > 0; bucket++) {
        double bytes = fmin(own->bytes[bucket] - owed, unlisted);
        owed = fmax(0, -bytes);
        if (bytes <= 0)
            continue;
        unlisted -= bytes;
        struct amount amount = {.bytes = bytes, .bytes_variance = own->variance * bytes / live};
        array_push(ages, (struct aged){path, bucket, amount});
    }
}

struct ages ages_of(const struct view *view, uint32_t process, double own_time)
{
    const struct process *own = view_process(view, process);
    struct edges edges = edges_at(own, fmin(own_time, own->duration));
    struct path_ages *paths = xcalloc(view->paths.count, sizeof *paths);
    follow_changes(view, process, &edges, paths);
    struct ages ages = {.first_bucket = edges.first_bucket};
    for (uint32_t path = 0; path < view->paths.count; path++)
        list_path(&ages, path, &paths[path]);
    free(paths);
    return ages;
}
