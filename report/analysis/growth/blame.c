#include "report/analysis/growth/blame.h"

#include "report/analysis/growth/partition.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* The share of a leak that one place must have to be named for all of it. */
static const double MOST = 0.8;

static const struct path *path_of(const struct search *search, const struct track *track)
{
    return &search->view->paths.items[track->path];
}

double late_growth(const struct search *search, struct site site, const struct growth *growth)
{
    return site_growth(search->run, site, past_warm_up(growth).from, growth->until);
}

static double late_growth_of_track(const struct search *search, const struct track *track,
                                   const struct growth *growth)
{
    return track_live_at(search->run, track, growth->until) -
           track_live_at(search->run, track, past_warm_up(growth).from);
}

/* By the middle one of three thirds, so that a leak outranks a load or a copy of any size. */
static double steady_growth_of_track(const struct search *search, const struct track *track,
                                     const struct growth *growth)
{
    struct stretch late = past_warm_up(growth);
    double level = track_live_at(search->run, track, late.from);
    double sum = 0, least = INFINITY, most = -INFINITY;
    for (int third = 1; third <= 3; third++) {
        double time = late.to - (late.to - late.from) * (3 - third) / 3;
        double gain = track_live_at(search->run, track, time) - level;
        level += gain;
        sum += gain;
        least = fmin(least, gain);
        most = fmax(most, gain);
    }
    /* The sum decides among paths with only a sample or two. */
    return sum - least - most + sum / 100;
}

static const struct track *fastest_track(const struct search *search, struct site site,
                                         const struct growth *growth)
{
    const struct track *fastest = first_track(site);
    if (growth->course == COURSE_STEADY)
        return fastest;
    double most = -INFINITY;
    site_each_track(track, site) {
        double grown = steady_growth_of_track(search, track, growth);
        if (grown > most || (grown == most && track_precedes(search, track, fastest))) {
            most = grown;
            fastest = track;
        }
    }
    return fastest;
}

/* The share of a leak's growth that comes by the same way as `fastest`, as far as a step. */
static double share_through(const struct search *search, struct site site,
                            const struct track *fastest, uint32_t step, const struct growth *growth)
{
    double through = 0;
    site_each_track(track, site)
        if (shared_depth(path_of(search, fastest), step, path_of(search, track)) > step)
            through += late_growth_of_track(search, track, growth);
    return fmin(1, fmax(0, through / late_growth(search, site, growth)));
}

static void add_verdict(struct search *search, struct site site, const struct track *fastest,
                        uint32_t step, const struct growth *growth)
{
    double share =
        growth->course != COURSE_STEADY ? share_through(search, site, fastest, step, growth) : 0;
    array_push(&search->verdicts,
               (struct verdict){site, fastest->path, step, share, search->suppressed[fastest->path],
                                .growth = *growth});
}

static int largest_member_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

/* The user can do nothing about an event loop that calls both their code and a library's. */
static bool is_better_name(const struct search *search, const struct verdict *verdict,
                           uint32_t path)
{
    const struct view *view = search->view;
    return step_origin(view, &view->paths.items[verdict->path].steps[verdict->step]) !=
               ORIGIN_OWN &&
           step_origin(view, owner_step(view, path)) == ORIGIN_OWN;
}

/* Beyond the noise, and in both halves of the time, as garbage seldom does. */
static bool surely_grows(const struct run *run, struct site site, struct stretch time)
{
    struct estimate first = site_live_at(run, site, time.from);
    struct estimate last = site_live_at(run, site, time.to);
    double middle = site_live_at(run, site, (time.from + time.to) / 2).value;
    return first.value < middle && middle < last.value &&
           last.value - first.value > Z_99 * sqrt(last.variance);
}

/* Lists the functions that have much of a verdict's growth. One of the user's own may come to name
 * it, so that needs more evidence, but no share. */
static void list_members(struct search *search, struct verdict *verdict, struct stretch time)
{
    const struct run *run = search->run;
    double whole = 0;
    for (struct site rest = verdict->site, function; take_part(search, &rest, 0, &function);) {
        double grown = site_growth(run, function, time.from, time.to);
        whole += fmax(0, grown);
        verdict->functions += grown > 0;
    }
    for (struct site rest = verdict->site, function; take_part(search, &rest, 0, &function);) {
        double grown = site_growth(run, function, time.from, time.to);
        if (grown <= Z_95 * sqrt(fmax(0, site_live_at(run, function, time.to).variance)))
            continue;
        uint32_t path = fastest_track(search, function, &verdict->growth)->path;
        if (!verdict->was_handed_over && is_better_name(search, verdict, path)
                ? surely_grows(run, function, time)
                : grown >= LEAST_MEMBER_SHARE * whole)
            array_push(&verdict->members, (struct member){path, grown / whole});
    }
    array_sort(&verdict->members, largest_member_first);
}

void blame_site(struct search *search, struct site site, uint32_t outwards,
                const struct growth *growth)
{
    const struct track *fastest = fastest_track(search, site, growth);
    add_verdict(search, site, fastest, path_owner(search->view, fastest->path) - outwards, growth);
}

void blame_common_caller(struct search *search, struct site functions, const struct growth *growth)
{
    const struct track *fastest = fastest_track(search, functions, growth);
    uint32_t step = path_owner(search->view, fastest->path);
    while (step > 0 && share_through(search, functions, fastest, step, growth) < MOST)
        step--;
    if (share_through(search, functions, fastest, step, growth) < MOST)
        step = path_owner(search->view, fastest->path);
    add_verdict(search, functions, fastest, step, growth);
    struct verdict *verdict = array_last(&search->verdicts);
    list_members(search, verdict, past_warm_up(growth));
    array_each(member, &verdict->members) {
        if (is_better_name(search, verdict, member->path)) {
            verdict->path = member->path;
            verdict->step = path_owner(search->view, member->path);
            verdict->path_share = member->share;
        }
    }
}

void blame_grower(struct search *search, struct site grower, struct site joint,
                  const struct growth *growth)
{
    blame_site(search, grower, 0, growth);
    struct verdict *verdict = array_last(&search->verdicts);
    verdict->site = joint;
    verdict->path_share = fmin(1, site_held(grower).value / site_held(joint).value);
    verdict->was_handed_over = true;
    list_members(search, verdict, (struct stretch){growth->since, growth->until});
}
