/* A cohort is made of whole ticks, so what is freed of it is taken off its own allocations and no
 * others. The narrowest cohorts go first, and a wider one then takes evenly from what they left. */
#include "report/analysis/growth/births.h"

#include "format/births.h"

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

static size_t event_from(const struct births *births, uint32_t step)
{
    size_t low = 0, high = births->event_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (births->events[middle].step < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void settle_owed(struct births *births)
{
    double owed = 0, *surviving = births->surviving.items;
    for (size_t i = births->event_count; i-- > 0;) {
        owed += births->owed[births->events[i].step];
        births->owed[births->events[i].step] = 0;
        double taken = MAX(0, MIN(owed, surviving[i]));
        surviving[i] -= taken;
        owed -= taken;
    }
}

static void take_evenly(struct births *births, struct dated claim)
{
    size_t first = event_from(births, claim.first), end = event_from(births, claim.end);
    double there = 0, *surviving = births->surviving.items;
    for (size_t i = first; i < end; i++)
        there += surviving[i];
    double left = there > claim.bytes ? 1 - claim.bytes / there : 0;
    for (size_t i = first; i < end; i++)
        surviving[i] *= left;
    /* Ticks that were merged across the cohort's edge hold the rest. */
    if (claim.bytes > there && end > 0)
        births->owed[births->events[end - 1].step] += claim.bytes - there;
}

/* The frees that no claim dates were born in their own cohort. */
static void match_young(struct births *births, const struct dated *claims, size_t count,
                        struct estimate freed)
{
    for (size_t i = 0; i < count; i++) {
        size_t event = event_from(births, claims[i].died);
        if (event < births->event_count && births->events[event].step == claims[i].died)
            births->owed[claims[i].died] -= claims[i].bytes;
    }
    for (size_t i = 0; i < births->event_count; i++) {
        const struct event *event = &births->events[i];
        uint32_t step = event->step;
        if (event->frees)
            births->owed[step] += event_bytes(event).value;
        if (event->allocates)
            births->surviving.items[i] = event_bytes(event).value;
        bool ends_step = i + 1 == births->event_count || event[1].step != step;
        if (ends_step && births->owed[step] > 0)
            array_push(&births->deaths, (struct death){(births->cohort_starts[step] + step) / 2,
                                                       step, part_of(freed, births->owed[step])});
    }
    settle_owed(births);
}

static void match_claims(struct births *births, const struct dated *claims, size_t count)
{
    struct estimate freed = {0};
    for (size_t i = 0; i < births->event_count; i++)
        if (births->events[i].frees)
            estimate_add(&freed, event_bytes(&births->events[i]));
    match_young(births, claims, count, freed);
    double bytes = 0;
    for (const struct dated *claim = claims; claim < claims + count; claim++) {
        array_push(&births->deaths,
                   (struct death){MIN((claim->first + claim->end) / 2, claim->died), claim->died,
                                  part_of(freed, claim->bytes)});
        bytes += claim->bytes;
        if (claim + 1 == claims + count || narrowest_first(claim, claim + 1) != 0) {
            take_evenly(births, (struct dated){0, claim->first, claim->end, 0, bytes});
            bytes = 0;
        }
    }
    if (count > 0)
        settle_owed(births);
}

static void bound_by_age(struct births *births)
{
    const struct run *run = births->run;
    const struct clocks *clocks = &run->clocks;
    for (const struct event *event = births->events; event < births->events + births->event_count;
         event++) {
        if (!event->frees)
            continue;
        double earliest =
            run->times.items[event->step] - (double)age_bucket_limit_us(event->bucket) / 1e6;
        size_t born = earliest <= run->start
                          ? 0
                          : period_at(clocks, BY_TIME, place_of_time(clocks, earliest));
        if (born < event->step)
            array_push(&births->deaths, (struct death){born, event->step, event_bytes(event)});
    }
}

void births_match(struct births *births, const struct track *track)
{
    births->events = track->events;
    births->event_count = track->event_count;
    births->event_count = event_from(births, births->run->clocks.periods.count);
    births->deaths.count = 0;
    array_reserve(&births->surviving, track->event_count);
    memset(births->surviving.items, 0, track->event_count * sizeof(double));
    if (births->run->has_births) {
        const uint32_t *first = &births->first_claims[track - births->run->tracks.items];
        match_claims(births, &births->claims.items[first[0]], first[1] - first[0]);
    } else {
        bound_by_age(births);
    }
}

static void read_claims(struct births *births, const struct view *view)
{
    const struct run *run = births->run;
    const struct process *process = view_process(view, run->process);
    size_t steps = run->clocks.periods.count;
    array_reserve(&births->claims, 1);
    array_each(birth, &process->births) {
        uint32_t path = view_path_of(view, run->process, birth->stack);
        if (path == NONE || !track_of(run, path))
            continue;
        struct cohort cohort = change_cohort(birth->cohort);
        struct dated claim = {track_of(run, path) - run->tracks.items,
                              step_from_us(process, steps, cohort.start),
                              step_from_us(process, steps, cohort_end(cohort)),
                              step_from(process, steps, birth->freed), birth->bytes};
        /* It lies inside a tick that is wider than itself. */
        claim.first -= claim.first == claim.end && claim.first > 0;
        if (claim.died < steps && claim.first <= claim.died)
            array_push(&births->claims, claim);
    }
    array_sort(&births->claims, narrowest_first);
    births->first_claims = xcalloc(run->tracks.count + 1, sizeof *births->first_claims);
    array_each(claim, &births->claims)
        births->first_claims[claim->track + 1]++;
    for (size_t i = 0; i < run->tracks.count; i++)
        births->first_claims[i + 1] += births->first_claims[i];
}

struct births births_open(const struct view *view, const struct run *run)
{
    struct births births = {.run = run};
    if (!run->has_births)
        return births;
    const struct process *process = view_process(view, run->process);
    size_t steps = run->clocks.periods.count;
    births.owed = xcalloc(steps, sizeof *births.owed);
    births.cohort_starts = xcalloc(steps, sizeof *births.cohort_starts);
    for (size_t i = 0; i < steps; i++) {
        uint64_t start = (uint64_t)(process->ticks.items[i].start * 1e6 + 0.5);
        births.cohort_starts[i] = step_from_us(process, i, cohort_at(start).start);
    }
    read_claims(&births, view);
    return births;
}

void births_close(struct births *births)
{
    array_free(&births->surviving);
    array_free(&births->deaths);
    array_free(&births->claims);
    free(births->first_claims);
    free(births->cohort_starts);
    free(births->owed);
}
