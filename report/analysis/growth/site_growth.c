#include "report/analysis/growth/site_growth.h"

#include "format/births.h"

#include <math.h>

static const struct event *events_of(const struct run *run, const struct track *track)
{
    return run->events.items + track->first_event;
}

/* The site's live bytes at the end of each period. The caller frees them. */
static struct estimate *levels_of(const struct run *run, struct site site)
{
    size_t count = run->clocks.periods.count;
    struct estimate *levels = xcalloc(count, sizeof *levels);
    bool *resized = xcalloc(count, sizeof *resized);
    for (size_t i = 0; i < site.count; i++) {
        const struct event *event = events_of(run, site.tracks[i]);
        for (size_t left = site.tracks[i]->event_count; left > 0 && event->step < count;
             left--, event++) {
            event_apply(&levels[event->step], event);
            resized[event->step] |= event->by_realloc;
        }
    }
    for (size_t i = 1; i < count; i++)
        estimate_add(&levels[i], levels[i - 1]);
    /* A tick can end between the two halves of a realloc. */
    for (size_t i = 1; i + 1 < count && !run->of_snapshots; i++)
        if (resized[i] && levels[i].value < fmin(levels[i - 1].value, levels[i + 1].value))
            levels[i] = levels[levels[i - 1].value < levels[i + 1].value ? i - 1 : i + 1];
    free(resized);
    return levels;
}

static struct ledger ledger_of_births(const struct run *run, struct site site)
{
    struct ledger ledger = ledger_new(&run->clocks);
    for (size_t i = 0; i < site.count; i++) {
        const struct event *events = events_of(run, site.tracks[i]);
        for (const struct event *event = events; event < events + site.tracks[i]->event_count;
             event++)
            if (event->surviving >= 1)
                estimate_add(
                    &ledger.survivors[event->step],
                    part_of((struct estimate){event->bytes, event->variance}, event->surviving));
        array_each(death, &site.tracks[i]->deaths)
            array_push(&ledger.deaths, *death);
    }
    return ledger;
}

/* Samples that stay put cancel between two moments, so a gibibyte at rest hides nothing. */
static double *wander_of(const struct ledger *births, const struct estimate *levels)
{
    size_t count = births->clocks->periods.count;
    double *wander = xcalloc(count, sizeof *wander), mortal = 0;
    array_each(death, &births->deaths) {
        wander[death->born] += death->amount.variance;
        wander[death->died] -= death->amount.variance;
    }
    for (size_t i = 0; i < count; i++) {
        mortal += wander[i];
        wander[i] = fmin(mortal, levels[i].variance);
    }
    return wander;
}

/* Of the blocks that are alive at the end of a period. */
static double mean_age(const struct ledger *births, size_t period)
{
    const struct period *periods = births->clocks->periods.items;
    double bytes = 0, born = 0;
    for (size_t i = 0; i <= period; i++) {
        bytes += births->survivors[i].value;
        born += births->survivors[i].value * periods[i].time.from;
    }
    array_each(death, &births->deaths) {
        if (death->born <= period && death->died > period) {
            bytes += death->amount.value;
            born += death->amount.value * periods[death->born].time.from;
        }
    }
    return bytes > 0 ? periods[period].time.to - born / bytes : 0;
}

struct occupancy {
    double level, age;
};

static double allocated_in(const struct run *run, const struct track *track, struct stretch time)
{
    double bytes = 0;
    const struct event *events = events_of(run, track);
    for (const struct event *event = events; event < events + track->event_count; event++)
        if (run->times.items[event->step] > time.from && run->times.items[event->step] <= time.to)
            bytes += event->bucket == NONE ? event->bytes : event->by_realloc ? -event->bytes : 0;
    return bytes;
}

/* What the rest of the process allocates, with a tenth of the site's own in case that is all. */
static double traffic_in(const struct run *run, struct site site, struct stretch time)
{
    double bytes = 0;
    array_each(track, &run->tracks)
        bytes += allocated_in(run, track, time);
    for (size_t i = 0; i < site.count; i++)
        bytes -= 0.9 * allocated_in(run, site.tracks[i], time);
    return bytes;
}

static struct occupancy occupancy_in(const struct ledger *births, const struct estimate *levels,
                                     struct stretch time)
{
    enum { PROBES = 8 };
    const struct clocks *clocks = births->clocks;
    struct occupancy sum = {0};
    for (int i = 0; i < PROBES; i++) {
        double at = time.from + (time.to - time.from) * (i + 0.5) / PROBES;
        size_t period = period_at(clocks, BY_TIME, place_of_time(clocks, at));
        period -= period == clocks->periods.count;
        sum.level += levels[period].value;
        sum.age += mean_age(births, period) / PROBES;
    }
    return sum;
}

/* Little's law: what is held is the rate of arrivals times their stay. The blocks of a queue that
 * falls behind stay ever longer. Sessions under a rising load do not. */
static bool follows_traffic(const struct run *run, struct site site, const struct ledger *births,
                            const struct estimate *levels, const struct growth *growth)
{
    struct stretch whole = past_warm_up(growth);
    double third = (whole.to - whole.from) / 3;
    struct stretch first = {whole.from, whole.from + third}, last = {whole.to - third, whole.to};
    struct occupancy early = occupancy_in(births, levels, first);
    struct occupancy late = occupancy_in(births, levels, last);
    double traffic = traffic_in(run, site, last) / traffic_in(run, site, first);
    /* Births are no sharper than this. */
    double blur = 2 * ldexp(whole.to - run->start, -TICK_SHARE_BITS);
    return traffic > (late.age + blur) / (early.age + blur) &&
           traffic * traffic > late.level / early.level;
}

struct growth growth_of_site(const struct run *run, struct site site,
                             const struct criteria *criteria)
{
    struct ledger births = ledger_of_births(run, site);
    struct growth growth = run->has_births ? growth_of(&births, criteria) : (struct growth){0};
    if (growth.course != COURSE_LEAKING && !growth.fades) {
        struct estimate *levels = levels_of(run, site);
        double *wander = wander_of(&births, levels);
        struct ledger floor = ledger_of_floor(&run->clocks, levels);
        floor.wander = wander;
        struct growth slope = growth_of(&floor, criteria);
        if (slope.course != COURSE_STEADY && run->has_births && !slope.doubles &&
            follows_traffic(run, site, &births, levels, &slope))
            slope = (struct growth){.remark = "rises with the traffic, and none of it gets old"};
        growth = graver(growth, slope);
        free(wander);
        ledger_free(&floor);
        free(levels);
    }
    ledger_free(&births);
    return growth;
}

static double place_on_reaching(const struct run *run, const struct estimate *levels, double level)
{
    size_t i = 0;
    while (i + 1 < run->clocks.periods.count && levels[i].value < level)
        i++;
    return run->clocks.places[BY_TIME][i].to;
}

/* Only words hang on these shares, and no verdict. */
const char *habit_of_site(const struct run *run, struct site site)
{
    struct estimate *levels = levels_of(run, site);
    double highest = 0, deepest_fall = 0, last = 0;
    for (size_t i = 0; i < run->clocks.periods.count; i++) {
        last = levels[i].value;
        highest = fmax(highest, last);
        deepest_fall = fmax(deepest_fall, highest - last);
    }
    double began = place_on_reaching(run, levels, 0.15 * last);
    double full = place_on_reaching(run, levels, 0.85 * last);
    free(levels);
    if (deepest_fall > 0.5 * last)
        return "rises and falls";
    if (full < 0.1)
        return deepest_fall > 0 ? "steady since start-up" : "loaded at start-up";
    if (full - began < 0.1)
        return "rose once";
    return full < 1 - WARM_UP ? "levels off" : "rose lately; a longer run would tell";
}
