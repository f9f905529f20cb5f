#include "report/analysis/ranking/activity.h"

#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* Dozens of rows are judged every second, so 95% would flicker with false growth. */
static const double GROWTH_DEVIATIONS = 3.3;

/* What a young process loaded first is not growth. */
static const double START_UP_SHARE = 0.2;

struct tally {
    struct site_activity site; /* its trend holds each step's change until the end */
    struct estimate before, after;
    double died, heaviest;
};

struct window {
    double from, to;
};

static void tally_change(struct tally *tally, const struct change *change,
                         const struct moment *moment, struct window window)
{
    bool allocated = change->kind == CHANGE_ALLOCATED;
    double sign = change_sign(change);
    struct estimate net = {sign * change->amount->bytes, sign * change->amount->bytes_variance};
    estimate_add(&tally->after, net);
    if (moment->end <= window.from) {
        estimate_add(&tally->before, net);
        return;
    }
    double progress = (moment->end - window.from) / (window.to - window.from);
    tally->site.trend[(size_t)fmin(progress * TREND_LENGTH, TREND_LENGTH - 1)] += net.value;
    if (allocated)
        tally->site.allocation += net.value;
    else
        tally->died += change->amount->bytes_variance *
                       share_born_before(change_age_bucket(change->kind),
                                         moment->start - window.from, moment->end - moment->start);
}

static struct site_activity finished(const struct tally *tally, double seconds)
{
    struct site_activity site = tally->site;
    double change = tally->after.value - tally->before.value;
    double variance = change_variance(tally->before.variance, tally->after.variance, tally->died);
    if (seconds > 0) {
        site.growth = fabs(change) > GROWTH_DEVIATIONS * sqrt(variance) ? change / seconds : 0;
        site.allocation /= seconds;
    }
    for (size_t i = 0; i < TREND_LENGTH; i++)
        site.trend[i] += i > 0 ? site.trend[i - 1] : tally->before.value;
    return site;
}

/* Returns each path's tally, among `tallies`, of which the first is for all paths together. */
static uint32_t *tally_figures(const struct view *view, struct tally **tallies, size_t *count)
{
    uint32_t *of_path = xcalloc(view->paths.count, sizeof *of_path);
    uint32_t *of_name = xcalloc(view->names.count, sizeof *of_name);
    *count = 1;
    for (size_t i = 0; i < view->paths.count; i++) {
        uint32_t *index = &of_name[owner_step(view, i)->name];
        of_path[i] = *index = *index ?: (*count)++;
    }
    *tallies = xcalloc(*count, sizeof **tallies);
    struct estimate *estimates = view_estimates(view);
    for (size_t i = 0; i < view->paths.count; i++) {
        struct tally *tally = &(*tallies)[of_path[i]];
        estimate_add(&(*tallies)->site.figure, estimates[i]);
        estimate_add(&tally->site.figure, estimates[i]);
        if (!tally->site.name || estimates[i].value > tally->heaviest) {
            tally->heaviest = estimates[i].value;
            tally->site.name = step_label(view, owner_step(view, i));
            tally->site.path = i;
            tally->site.step = path_owner(view, i);
        }
    }
    free(estimates);
    free(of_name);
    return of_path;
}

struct activity activity_of(const struct view *view, double seconds)
{
    double now = view->metric == METRIC_PEAK ? view->duration : view->at;
    struct window window = {isinf(seconds) ? 0 : fmax(START_UP_SHARE * now, now - seconds), now};
    struct tally *tallies;
    size_t count;
    uint32_t *of_path = tally_figures(view, &tallies, &count);
    array_each(moment, &view->moments) {
        for (struct walk at = walk_of(view, moment);
             view_counts(view, moment, now) && walk_next(&at);) {
            tally_change(&tallies[0], at.change, moment, window);
            tally_change(&tallies[of_path[at.path]], at.change, moment, window);
        }
    }
    struct activity activity = {.view = view, .window = window.to - window.from};
    activity.all = finished(&tallies[0], activity.window);
    for (size_t i = 1; i < count; i++) {
        struct site_activity site = finished(&tallies[i], activity.window);
        if (site.figure.value != 0 || site.allocation != 0 || site.growth != 0)
            array_push(&activity.sites, site);
    }
    free(of_path);
    free(tallies);
    return activity;
}

struct ordering {
    enum activity_order order;
    int sign;
};

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct site_activity *a = left, *b = right;
    const struct ordering *ordering = context;
    int by[] = {[BY_FIGURE] = descending(a->figure.value, b->figure.value),
                [BY_GROWTH] = descending(a->growth, b->growth),
                [BY_ALLOCATION] = descending(a->allocation, b->allocation),
                [BY_NAME] = strcmp(a->name, b->name)};
    return ordering->sign * (by[ordering->order] ?: by[BY_FIGURE] ?: by[BY_NAME]);
}

void activity_sort(struct activity *activity, enum activity_order order, bool reversed)
{
    struct ordering ordering = {order, reversed ? -1 : 1};
    if (activity->sites.count > 1)
        qsort_r(activity->sites.items, activity->sites.count, sizeof *activity->sites.items,
                compare_sites, &ordering);
}
