#include "report/analysis/growth/collections.h"

#include "report/profile/owner.h"

#include <math.h>

/* An object is old once it has lived for this share of the growth's length. */
static const double OLD_AGE = 0.05;

/* Survivors must be this share of what the pace predicts, and about this many samples. */
static const double SURVIVING_SHARE = 0.6, FEWEST_SURVIVORS = 5;

enum { PHASE_SLICES = 16, FEWEST_PHASES = 3 };

/* When the site's heap last freed anything older than `age`, no later than `until`. */
static double last_free(const struct view *view, const struct run *run, struct site site,
                        double age, double until)
{
    enum heap heap = path_heap(view, site.tracks[0]->path);
    double last = -INFINITY;
    array_each(track, &run->tracks) {
        for (size_t i = 0; i < track->event_count && path_heap(view, track->path) == heap; i++) {
            const struct event *event = &run->events.items[track->first_event + i];
            double time = run->times.items[event->step];
            if (event->bucket == NONE || time > until)
                continue;
            double youngest = event->bucket > 0 ? age_bucket_limit_us(event->bucket - 1) / 1e6 : 0;
            last = youngest >= age ? fmax(last, time) : last;
        }
    }
    return last;
}

/* A collection that frees nothing shows in the count alone. It came after the time returned. */
static double last_counted(const struct view *view, const struct run *run, double until)
{
    double offset = view_process_offset(view, run->process), last = -INFINITY;
    const struct vitals *earlier = NULL;
    array_each(reading, &view_process(view, run->process)->vitals) {
        if (!vitals_has(reading, VITAL_GC_COUNT) || offset + reading->time_us / 1e6 > until)
            continue;
        if (earlier && reading->value[VITAL_GC_COUNT] > earlier->value[VITAL_GC_COUNT])
            last = offset + earlier->time_us / 1e6;
        earlier = reading;
    }
    return last;
}

bool survived_collection(const struct view *view, const struct run *run, struct site site,
                         const struct growth *growth)
{
    /* Snapshots do not say when collections happened. */
    if (run->of_snapshots)
        return true;
    double last =
        fmax(last_free(view, run, site, 0, growth->until), last_counted(view, run, growth->until));
    double predicted = growth_rate(growth) * (last - growth->since);
    struct estimate survivors = site_live_at(run, site, last);
    return predicted > 0 && survivors.value >= SURVIVING_SHARE * predicted &&
           survivors.value * survivors.value >= FEWEST_SURVIVORS * survivors.variance;
}

bool saw_major_collection(const struct view *view, const struct run *run, struct site site,
                          const struct growth *growth)
{
    double length = growth->until - growth->since;
    return last_free(view, run, site, OLD_AGE * length, growth->until) > growth->since + length / 3;
}

/* The track that has most of a site's growth between two times; or none. */
static struct site sole_grower(const struct run *run, struct site site, double from, double to,
                               double least)
{
    least = fmax(least, 0.7 * site_growth(run, site, from, to));
    for (size_t i = 0; i < site.count; i++)
        if (site_growth(run, (struct site){site.tracks + i, 1}, from, to) > least)
            return (struct site){site.tracks + i, 1};
    return (struct site){0};
}

bool grows_in_phases(const struct run *run, struct site site, double until, double least)
{
    struct site last = {0};
    double width = (until - run->start) / PHASE_SLICES;
    int phases = 0;
    bool one_was_garbage = false;
    for (int slice = 0; slice < PHASE_SLICES; slice++) {
        double from = run->start + slice * width;
        struct site grower = sole_grower(run, site, from, from + width, least);
        if (grower.count == 0 || grower.tracks == last.tracks)
            continue;
        /* A path that comes back is no phase: it is one of several that leak in turn. */
        if (site_live_at(run, grower, from - width).value >
            site_growth(run, grower, from, from + width) / 2)
            return false;
        if (last.count > 0 && slice >= PHASE_SLICES / 4)
            one_was_garbage |=
                site_live_at(run, last, until).value < site_live_at(run, last, from).value / 2;
        last = grower;
        phases++;
    }
    /* Two paths alone may be one leak, before and after its code was compiled. */
    return phases >= FEWEST_PHASES || (run->over && one_was_garbage);
}
