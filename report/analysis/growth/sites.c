#include "report/analysis/growth/sites.h"

#include "report/analysis/growth/blame.h"
#include "report/analysis/growth/collections.h"
#include "report/analysis/growth/handover.h"
#include "report/analysis/growth/partition.h"
#include "report/analysis/growth/saturation.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* How many stretches of one curve count as separate tries. */
static const double TRIES_PER_SITE = 3;

/* Growth below this share of the run's peak is not reported, within these bounds. */
static const double LEAST_SHARE = 0.02, LEAST_BYTES = 32 << 10, ALWAYS_ENOUGH = 4 << 20;

/* Many small sites grow together in any program that warms up, so their sum must be large. */
static const double LEAST_SCATTERED = 16 << 20;

/* The share that several must have to be listed in its place. */
static const double NEARLY_ALL = 0.9;

static struct growth allow_for_runtime(const struct search *search, struct site site,
                                       struct growth growth)
{
    growth = allow_for_garbage(search->collections, site, growth, &search->criteria);
    return allow_for_limit(search->saturation, site, growth, &search->criteria);
}

static struct growth judge(const struct search *search, struct site site)
{
    return allow_for_runtime(search, site, growth_of_site(search->run, site, &search->criteria));
}

/* Whether a function is a mere go-between for one leaking caller: it also serves others, of whom
 * several, or one that asks for blocks of another size, keep nothing. */
static bool serves_innocents(const struct search *search, struct site site, uint32_t level,
                             struct site guilty, const struct growth *growth)
{
    const struct step *callee = step_of(search, first_track(guilty), level / 2 - 1);
    const struct step *caller = step_of(search, first_track(guilty), level / 2);
    const struct function *function = step_function(search->view, callee);
    if (!caller || !function || function->language != LANGUAGE_NATIVE ||
        caller->name == callee->name || is_entry_point(step_name(search->view, caller)))
        return false;

    struct amount own = site_allocated(guilty);
    double grown = late_growth(search, guilty, growth);
    size_t innocents = 0;
    for (struct site part; take_part(search, &site, level, &part);) {
        struct amount other = site_allocated(part);
        if (part.bundles == guilty.bundles || other.bytes < grown / 16 ||
            late_growth(search, part, growth) > 0.1 * other.bytes * grown / own.bytes)
            continue;
        double sizes = (other.bytes / other.objects) / (own.bytes / own.objects);
        innocents += sizes > 1.2 || sizes < 1 / 1.2 ? 2 : 1;
    }
    return innocents >= 2;
}

/* `outwards` is the step to blame, counted from the innermost. */
static void search_site(struct search *search, struct site site, uint32_t outwards,
                        const struct growth *growth);

static void search_parts(struct search *search, struct site site, uint32_t outwards)
{
    uint32_t level = split_level(search, site);
    if (level == NONE)
        return;
    struct site rest = site;
    for (struct site part; take_part(search, &rest, level, &part);) {
        if (!is_worth_testing(search, part))
            continue;
        struct growth growth = judge(search, part);
        bool is_go_between = growth.course == COURSE_LEAKING && level == 2 * outwards + 2 &&
                             serves_innocents(search, site, level, part, &growth);
        search_site(search, part, outwards + is_go_between, &growth);
    }
}

/* Whether the verdicts from `first` on, which are parts of a leaking site, add up to its leak. */
static bool parts_suffice(const struct search *search, size_t first, const struct growth *growth)
{
    double parts = 0;
    for (size_t i = first; i < search->verdicts.count; i++)
        parts += search->verdicts.items[i].growth.amount.value;
    return parts > 0 && parts + sqrt(growth->amount.variance) >= NEARLY_ALL * growth->amount.value;
}

/* Parts that account for a leak give a sharper rate and a better name than the whole does. */
static void search_site(struct search *search, struct site site, uint32_t outwards,
                        const struct growth *growth)
{
    size_t first = search->verdicts.count;
    search_parts(search, site, outwards);
    if (growth->course != COURSE_LEAKING || parts_suffice(search, first, growth))
        return;
    search->verdicts.count = first;
    blame_site(search, site, outwards, growth);
}

/* Returns the gravest verdict on any part of it. */
static enum course search_function(struct search *search, struct site function)
{
    size_t first = search->verdicts.count;
    struct growth growth = judge(search, function);
    search_site(search, function, 0, &growth);
    if (search->verdicts.count > first)
        return COURSE_LEAKING;
    blame_site(search, function, 0, &growth);
    return growth.course;
}

/* An object whose parts come from many functions can leak with none of them standing out. Under
 * `least` bytes it is undecided. Returns whether they grow. */
static bool search_scattered(struct search *search, struct site functions, double least)
{
    if (!is_worth_testing(search, functions))
        return false;
    struct growth growth = judge(search, functions);
    if (growth.course == COURSE_STEADY || growth.fades || growth.amount.value < ALWAYS_ENOUGH)
        return false;
    if (growth.course == COURSE_LEAKING && growth.amount.value < least)
        growth = undecided(growth, "It is spread thinly over many functions, as in a program that "
                                   "warms up. A longer run would tell.");
    blame_common_caller(search, functions, &growth);
    return true;
}

/* The doubts about a site's functions are settled by a verdict on all of them. */
static void drop_doubts(struct search *search, struct site site)
{
    array_each(verdict, &search->verdicts)
        for (size_t i = 0; i < site.count && verdict->growth.course == COURSE_UNDECIDED; i++)
            if (verdict->site.bundles[0] == site.bundles[i])
                verdict->growth = (struct growth){0};
}

/* `functions` are those of one heap that do not leak by themselves. */
static void search_handovers(struct search *search, struct site functions,
                             const struct bundle **room)
{
    for (struct site rest = functions, grower; take_part(search, &rest, 0, &grower);) {
        if (!is_worth_testing(search, grower))
            continue;
        struct site joint = with_heirs(search, grower, functions, room);
        if (joint.count == 0)
            continue;
        struct growth growth = allow_for_runtime(
            search, joint, growth_but_for_fall(search->run, grower, &search->criteria));
        if (growth.course == COURSE_STEADY || growth.fades)
            continue;
        drop_doubts(search, joint);
        blame_grower(search, grower, joint, &growth);
        return;
    }
}

/* The functions that could leak unseen are tested together: first those that hold little, and then
 * also those that gained little, whose turnover may drown it. Each heap's come in one run. */
static void search_heap(struct search *search, struct site *rest)
{
    const struct run *run = search->run;
    double visible = smallest_leak(&search->criteria, run->interval);
    struct stretch late = later_part(run->clocks.time);
    size_t all = search->bundles.all.count;
    struct site small = {rest->bundles + all, 0}, slow = {small.bundles + all, 0};
    struct site unproven = {slow.bundles + all, 0}, function;
    const struct bundle **room = unproven.bundles + all;
    enum heap heap = path_heap(search->view, first_track(*rest)->path);
    size_t first = search->verdicts.count;
    while (rest->count > 0 && path_heap(search->view, first_track(*rest)->path) == heap) {
        take_part(search, rest, 0, &function);
        enum course course =
            is_worth_testing(search, function) ? search_function(search, function) : COURSE_STEADY;
        if (course == COURSE_LEAKING || search->suppressed[first_track(function)->path] ||
            search->loading[first_track(function)->path])
            continue;
        site_append(&unproven, function);
        if (course == COURSE_UNDECIDED)
            continue;
        if (site_held(function).value < visible)
            site_append(&small, function);
        if (fabs(site_growth(run, function, late.from, late.to)) < visible)
            site_append(&slow, function);
    }
    search_handovers(search, unproven, room);
    /* Beside a leak, they are more likely its smaller parts than a warm-up. */
    double least = LEAST_SCATTERED;
    for (size_t i = first; i < search->verdicts.count; i++)
        least = search->verdicts.items[i].growth.course == COURSE_LEAKING ? 0 : least;
    if (!search_scattered(search, small, least) && slow.count > small.count)
        search_scattered(search, slow, INFINITY);
}

void search_run(struct search *search)
{
    const struct run *run = search->run;
    search->criteria.least_growth = fmin(fmax(LEAST_SHARE * run->peak, LEAST_BYTES), ALWAYS_ENOUGH);
    partition_tracks(search);
    /* Bonferroni: each try gets an equal part of the chance of a false alarm. */
    double tries = TRIES_PER_SITE * (double)(search->site_count + 1) * (double)search->run_count;
    search->criteria.z = normal_quantile(FALSE_ALARMS / tries);

    search->sorted = xcalloc(5 * search->bundles.all.count, sizeof *search->sorted);
    struct site all = {search->sorted, search->bundles.all.count};
    for (size_t i = 0; i < all.count; i++)
        all.bundles[i] = &search->bundles.all.items[i];
    struct collections collections = collections_of(search->view, run, &search->bundles);
    struct saturation saturation = saturation_of(search->view, run, &search->bundles);
    search->collections = &collections;
    search->saturation = &saturation;
    while (all.count > 0)
        search_heap(search, &all);
    search->collections = NULL;
    search->saturation = NULL;
    collections_free(&collections);
    saturation_free(&saturation);
}

void search_free(struct search *search)
{
    array_each(verdict, &search->verdicts)
        array_free(&verdict->members);
    array_free(&search->verdicts);
    bundles_free(&search->bundles);
    free(search->sorted);
}
