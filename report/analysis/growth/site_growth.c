#include "report/analysis/growth/site_growth.h"

#include "report/analysis/growth/queue.h"

#include <math.h>

/* The site's live bytes at the end of each period. The caller frees them. */
static struct estimate *levels_of(const struct run *run, struct site site)
{
    size_t count = run->clocks.periods.count;
    struct estimate *levels = xcalloc(count, sizeof *levels);
    bool *resized = xcalloc(count, sizeof *resized);
    for (size_t i = 0; i < site.count; i++) {
        array_each(flow, &site.bundles[i]->flows) {
            if (flow->step >= count)
                break;
            estimate_add(&levels[flow->step], flow->net);
            resized[flow->step] |= flow->resized != 0;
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
        array_each(flow, &site.bundles[i]->flows)
            if (flow->step < run->clocks.periods.count)
                estimate_add(&ledger.survivors[flow->step], flow->survivors);
        array_each(death, &site.bundles[i]->deaths)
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

static struct growth slope_of(const struct queue *queue, const struct criteria *criteria)
{
    struct ledger floor = ledger_of_floor(&queue->run->clocks, queue->levels);
    double *wander = wander_of(queue->births, queue->levels);
    floor.wander = wander;
    struct growth slope = growth_of(&floor, criteria);
    free(wander);
    ledger_free(&floor);
    if (queue->run->has_births && slope.course != COURSE_STEADY && follows_traffic(queue, &slope))
        return (struct growth){.remark = "rises with the traffic, and none of it gets old"};
    return slope;
}

struct growth growth_of_site(const struct run *run, struct site site,
                             const struct criteria *criteria)
{
    struct ledger births = ledger_of_births(run, site);
    struct growth growth = run->has_births ? growth_of(&births, criteria) : (struct growth){0};
    if (growth.course != COURSE_LEAKING) {
        struct estimate *levels = levels_of(run, site);
        struct queue queue = {run, site, &births, levels};
        /* Survivors show a warm-up that fades more clearly than a floor does. */
        if (!growth.fades)
            growth = graver(growth, slope_of(&queue, criteria));
        if (run->has_births && growth.course != COURSE_LEAKING)
            growth = graver(growth, growth_of_backlog(&queue, criteria));
        free(levels);
    }
    if (run->has_births && growth.course != COURSE_LEAKING)
        growth = unless_it_stopped(growth, &births, criteria);
    ledger_free(&births);
    return growth;
}

/* Between the ends of two periods. */
struct fall {
    size_t peak, trough;
    double bytes;
};

static struct fall deepest_fall(const struct estimate *levels, size_t count)
{
    struct fall deepest = {0};
    for (size_t i = 0, peak = 0; i < count; i++) {
        peak = levels[i].value >= levels[peak].value ? i : peak;
        if (levels[peak].value - levels[i].value > deepest.bytes)
            deepest = (struct fall){peak, i, levels[peak].value - levels[i].value};
    }
    return deepest;
}

double deepest_fall_of(const struct run *run, struct site site)
{
    struct estimate *levels = levels_of(run, site);
    double bytes = deepest_fall(levels, run->clocks.periods.count).bytes;
    free(levels);
    return bytes;
}

struct growth growth_but_for_fall(const struct run *run, struct site site,
                                  const struct criteria *criteria)
{
    size_t count = run->clocks.periods.count;
    struct estimate *levels = levels_of(run, site);
    struct fall fall = deepest_fall(levels, count);
    struct estimate undone = part_of(levels[fall.peak], fall.bytes);
    for (size_t i = fall.peak + 1; i < count; i++) {
        if (i <= fall.trough)
            levels[i] = levels[fall.peak];
        else
            estimate_add(&levels[i], undone);
    }
    struct ledger births = ledger_of_births(run, site);
    struct growth growth = slope_of(&(struct queue){run, site, &births, levels}, criteria);
    ledger_free(&births);
    free(levels);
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
    double fall = deepest_fall_of(run, site), last = site_held(site).value;
    double began = place_on_reaching(run, levels, 0.15 * last);
    double full = place_on_reaching(run, levels, 0.85 * last);
    free(levels);
    if (fall > 0.5 * last)
        return "rises and falls";
    if (full < 0.1)
        return fall > 0 ? "steady since start-up" : "loaded at start-up";
    if (full - began < 0.1)
        return "rose once";
    return full < 1 - WARM_UP ? "levels off" : "rose lately; a longer run would tell";
}
