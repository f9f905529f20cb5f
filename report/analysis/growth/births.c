/* A cohort is made of whole ticks, so what is freed of it is taken off its own allocations and no
 * others. The narrowest cohorts go first, and a wider one then takes evenly from what they left. */
#include "report/analysis/growth/births.h"

#include "format/births.h"

#include <math.h>
#include <sys/param.h>

/* Bytes that were born in a range of steps. */
struct dated {
    uint32_t track;
    uint32_t first, end, died;
    double bytes;
};

/* The first step that starts no earlier than a time on the process's clock. */
static uint32_t step_from(const struct process *process, size_t steps, double time)
{
    size_t low = 0, high = steps;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->ticks.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t step_from_us(const struct process *process, size_t steps, uint64_t time_us)
{
    return step_from(process, steps, ((double)time_us - 0.5) / 1e6);
}

static int narrowest_first(const void *left, const void *right)
{
    const struct dated *a = left, *b = right;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    if (a->end - a->first != b->end - b->first)
        return a->end - a->first < b->end - b->first ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

struct matcher {
    const struct process *process;
    size_t steps;
    struct track *track;
    struct event *events;
    size_t event_count; /* of the track's, those before the teardown */
    double *owed; /* for each step: bytes to take from its allocations, or else earlier ones */
};

static size_t event_from(const struct matcher *matcher, uint32_t step)
{
    size_t low = 0, high = matcher->event_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (matcher->events[middle].step < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void settle_owed(struct matcher *matcher)
{
    double owed = 0;
    for (size_t i = matcher->event_count; i-- > 0;) {
        struct event *event = &matcher->events[i];
        owed += matcher->owed[event->step];
        matcher->owed[event->step] = 0;
        double taken = fmax(0, fmin(owed, event->surviving));
        event->surviving -= taken;
        owed -= taken;
    }
}

static void take_evenly(struct matcher *matcher, struct dated claim)
{
    size_t first = event_from(matcher, claim.first), end = event_from(matcher, claim.end);
    double there = 0;
    for (size_t i = first; i < end; i++)
        there += matcher->events[i].surviving;
    double left = there > claim.bytes ? 1 - claim.bytes / there : 0;
    for (size_t i = first; i < end; i++)
        matcher->events[i].surviving *= left;
    /* Ticks that were merged across the cohort's edge hold the rest. */
    if (claim.bytes > there && end > 0)
        matcher->owed[matcher->events[end - 1].step] += claim.bytes - there;
}

/* The frees that no claim dates were born in their own cohort. */
static void match_young(struct matcher *matcher, const struct dated *claims, size_t count,
                        struct estimate freed)
{
    for (size_t i = 0; i < count; i++) {
        size_t event = event_from(matcher, claims[i].died);
        if (event < matcher->event_count && matcher->events[event].step == claims[i].died)
            matcher->owed[claims[i].died] -= claims[i].bytes;
    }
    for (size_t i = 0; i < matcher->event_count; i++) {
        struct event *event = &matcher->events[i];
        if (event->bucket == NONE)
            event->surviving = event->bytes;
        else
            matcher->owed[event->step] += event->bytes;
        bool ends_step = i + 1 == matcher->event_count || event[1].step != event->step;
        if (!ends_step || matcher->owed[event->step] <= 0)
            continue;
        double start = matcher->process->ticks.items[event->step].start;
        uint32_t born = step_from_us(matcher->process, event->step,
                                     cohort_at((uint64_t)(start * 1e6 + 0.5)).start);
        array_push(&matcher->track->deaths,
                   (struct death){(born + event->step) / 2, event->step,
                                  part_of(freed, matcher->owed[event->step])});
    }
    settle_owed(matcher);
}

static void match_track(struct matcher *matcher, const struct dated *claims, size_t count)
{
    struct estimate freed = {0};
    for (size_t i = 0; i < matcher->event_count; i++)
        if (matcher->events[i].bucket != NONE)
            estimate_add(&freed,
                         (struct estimate){matcher->events[i].bytes, matcher->events[i].variance});
    match_young(matcher, claims, count, freed);
    double bytes = 0;
    for (const struct dated *claim = claims; claim < claims + count; claim++) {
        array_push(&matcher->track->deaths,
                   (struct death){MIN((claim->first + claim->end) / 2, claim->died), claim->died,
                                  part_of(freed, claim->bytes)});
        bytes += claim->bytes;
        if (claim + 1 == claims + count || narrowest_first(claim, claim + 1) != 0) {
            take_evenly(matcher, (struct dated){0, claim->first, claim->end, 0, bytes});
            bytes = 0;
        }
    }
    settle_owed(matcher);
}

void match_births(const struct view *view, struct run *run)
{
    const struct process *process = view_process(view, run->process);
    size_t steps = run->clocks.periods.count;
    struct map tracks = {0}; /* of paths: the run's own come first */
    array_each(track, &run->tracks)
        map_intern(&tracks, &track->path, sizeof track->path, NULL);

    ARRAY(struct dated) claims = {0};
    array_each(birth, &process->births) {
        uint32_t path = view_path_of(view, run->process, birth->stack);
        struct cohort cohort = change_cohort(birth->cohort);
        struct dated claim = {map_intern(&tracks, &path, sizeof path, NULL),
                              step_from_us(process, steps, cohort.start),
                              step_from_us(process, steps, cohort_end(cohort)),
                              step_from(process, steps, birth->freed), birth->bytes};
        /* It lies inside a tick that is wider than itself. */
        claim.first -= claim.first == claim.end && claim.first > 0;
        if (claim.track < run->tracks.count && claim.died < steps && claim.first <= claim.died)
            array_push(&claims, claim);
    }
    array_sort(&claims, narrowest_first);

    struct matcher matcher = {process, steps, .owed = xcalloc(steps, sizeof(double))};
    for (size_t i = 0, first = 0, end = 0; i < run->tracks.count; i++, first = end) {
        while (end < claims.count && claims.items[end].track == i)
            end++;
        matcher.track = &run->tracks.items[i];
        matcher.events = run->events.items + matcher.track->first_event;
        matcher.event_count = matcher.track->event_count;
        matcher.event_count = event_from(&matcher, steps);
        match_track(&matcher, end > first ? &claims.items[first] : NULL, end - first);
    }
    free(matcher.owed);
    array_free(&claims);
    map_free(&tracks);
}

void bound_births(struct run *run)
{
    const struct clocks *clocks = &run->clocks;
    array_each(track, &run->tracks) {
        for (size_t i = 0; i < track->event_count; i++) {
            const struct event *event = &run->events.items[track->first_event + i];
            if (event->bucket == NONE || event->step >= clocks->periods.count)
                continue;
            double earliest =
                run->times.items[event->step] - (double)age_bucket_limit_us(event->bucket) / 1e6;
            size_t born = earliest <= run->start
                              ? 0
                              : period_at(clocks, BY_TIME, place_of_time(clocks, earliest));
            if (born < event->step)
                array_push(&track->deaths,
                           (struct death){born, event->step, {event->bytes, event->variance}});
        }
    }
}
