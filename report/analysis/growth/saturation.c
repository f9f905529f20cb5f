#include "report/analysis/growth/saturation.h"

#include "report/analysis/process/failure.h"

#include <math.h>

/* From here on, a collector that runs all the time, or the kernel's reclaim, slows the program. */
static const double NEARLY_FULL = 0.9;

/* A site with less of the peak did not fill the memory. */
static const double FILLING_SHARE = 0.25;

struct saturation saturation_of(const struct view *view, const struct run *run,
                                const struct bundles *bundles)
{
    double time = run->start + time_when_full(view->profile, view_process(view, run->process));
    return (struct saturation){view, run, bundles, .time = time <= run->end ? time : INFINITY};
}

void saturation_free(struct saturation *saturation)
{
    prefix_free(&saturation->rise);
}

static double time_when_nearly_full(const struct saturation *saturation)
{
    const struct run *run = saturation->run;
    double full = 0;
    for (size_t i = 0; i < run->times.count && run->times.items[i] <= saturation->time; i++)
        full = run->totals[i].live.value;
    size_t step = 0;
    while (step + 1 < run->times.count && run->totals[step].live.value < NEARLY_FULL * full)
        step++;
    return run->times.items[step];
}

struct growth allow_for_limit(struct saturation *saturation, struct site site, struct growth growth,
                              const struct criteria *criteria)
{
    const struct run *run = saturation->run;
    if (growth.course == COURSE_LEAKING || isinf(saturation->time))
        return growth;
    struct estimate held = site_live_at(run, site, saturation->time);
    if (held.value < FILLING_SHARE * run->peak ||
        site_live_at(run, site, run->clocks.time.to).value < held.value / 2)
        return growth;
    if (!saturation->rise.is_read)
        prefix_read(&saturation->rise, saturation->view, run, saturation->bundles,
                    time_when_nearly_full(saturation));
    struct growth rise = prefix_growth(&saturation->rise, site, criteria);
    if (rise.course == COURSE_LEAKING)
        return rise;
    double lately = run->start + (1 - WARM_UP) * (saturation->rise.run.end - run->start);
    if (site_growth(run, site, lately, saturation->time) < held.value * (1 - NEARLY_FULL))
        return growth;
    return undecided(
        (struct growth){.since = run->start, .until = saturation->time, .amount = held},
        "It stopped growing only because the memory ran out, too soon to tell a load "
        "from a leak. A run with a higher limit would tell.");
}
