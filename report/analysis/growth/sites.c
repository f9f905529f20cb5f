#include "report/analysis/growth/sites.h"

#include "report/analysis/growth/collections.h"
#include "report/analysis/growth/saturation.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* The chance that sampling noise alone gives a false alarm anywhere, and how many stretches of one
 * curve count as separate tries. */
static const double FALSE_ALARMS = 0.005, TRIES_PER_SITE = 3;

/* Growth below this share of the run's peak is not reported, within these bounds. */
static const double LEAST_SHARE = 0.02, LEAST_BYTES = 32 << 10, ALWAYS_ENOUGH = 4 << 20;

/* Many small sites grow together in any program that warms up, so their sum must be large. */
static const double LEAST_SCATTERED = 16 << 20;

/* The share of a leak that one place must have to be named for all of it. */
static const double MOST = 0.8;

/* The share that several must have to be listed in its place. */
static const double NEARLY_ALL = 0.9;

/* n samples stand sqrt(n) deviations out, and no threshold is below 3. */
enum { FEWEST_SAMPLES = 9 };

enum { DEEPEST_SPLIT = 5 };

static const struct path *path_of(const struct search *search, const struct track *track)
{
    return &search->view->paths.items[track->path];
}

/* Counts outwards from the blamed step. NULL past the root. */
static const struct step *step_of(const struct search *search, const struct track *track,
                                  uint32_t outwards)
{
    uint32_t blamed = path_owner(search->view, track->path);
    return outwards <= blamed ? &path_of(search, track)->steps[blamed - outwards] : NULL;
}

/* Tracks are sorted by their keys at each level: the function, its line, its caller, the caller's
 * line, and so on outwards. The tracks that agree down to some level are a site. */
static uint64_t key_of(const struct search *search, const struct track *track, uint32_t level)
{
    const struct step *step = step_of(search, track, level / 2);
    if (!step)
        return UINT64_MAX;
    if (level % 2)
        return step_place(search->view, step).line;
    uint64_t kind = 2 * path_heap(search->view, track->path) + search->suppressed[track->path];
    return level == 0 ? kind << 32 | step->name : step->name;
}

/* The first level at which two tracks differ, or NONE. */
static uint32_t parting_level(const struct search *search, const struct track *left,
                              const struct track *right)
{
    for (uint32_t level = 0;; level++) {
        uint64_t key = key_of(search, left, level);
        if (key != key_of(search, right, level))
            return level;
        if (key == UINT64_MAX)
            return NONE;
    }
}

static int by_keys(const void *left, const void *right, void *search)
{
    const struct track *a = *(const struct track **)left, *b = *(const struct track **)right;
    uint32_t level = parting_level(search, a, b);
    if (level == NONE)
        return (a->path > b->path) - (a->path < b->path);
    return key_of(search, a, level) < key_of(search, b, level) ? -1 : 1;
}

static uint32_t split_level(const struct search *search, struct site site)
{
    return parting_level(search, site.tracks[0], site.tracks[site.count - 1]);
}

/* Takes from `rest` its first tracks that share a key. Returns false when none is left. */
static bool take_part(const struct search *search, struct site *rest, uint32_t level,
                      struct site *part)
{
    *part = (struct site){rest->tracks, 0};
    while (part->count < rest->count && key_of(search, rest->tracks[part->count], level) ==
                                            key_of(search, rest->tracks[0], level))
        part->count++;
    rest->tracks += part->count;
    rest->count -= part->count;
    return part->count > 0;
}

static struct estimate held_by(struct site site)
{
    struct estimate held = {0};
    for (size_t i = 0; i < site.count; i++)
        estimate_add(&held, site.tracks[i]->held);
    return held;
}

/* A site with too few samples could never pass, so it is neither tested nor counted. */
static bool is_worth_testing(const struct search *search, struct site site)
{
    struct estimate held = held_by(site);
    return held.value >= search->criteria.least_growth &&
           held.value * held.value >= FEWEST_SAMPLES * held.variance;
}

static size_t count_sites(const struct search *search, struct site site, int splits)
{
    if (!is_worth_testing(search, site))
        return 0;
    size_t count = 1;
    uint32_t level = split_level(search, site);
    struct site part;
    while (level != NONE && splits < DEEPEST_SPLIT && take_part(search, &site, level, &part))
        count += count_sites(search, part, splits + 1);
    return count;
}

static struct growth judge(const struct search *search, struct site site)
{
    const struct criteria *criteria = &search->criteria;
    struct growth growth = growth_of_site(search->run, site, criteria);
    growth = allow_for_garbage(search->collections, site, growth, criteria);
    return allow_for_limit(search->saturation, site, growth, criteria);
}

/* Over the later part of a leak's stretch, when caches beside it have filled. */
static double late_growth(const struct search *search, struct site site,
                          const struct growth *growth)
{
    double from = growth->since + (growth->until - growth->since) / 4;
    return site_growth(search->run, site, from, growth->until);
}

static const struct track *fastest_track(const struct search *search, struct site site,
                                         const struct growth *growth)
{
    const struct track *fastest = site.tracks[0];
    double most = -INFINITY;
    for (size_t i = 0; i < site.count && growth->course != COURSE_STEADY; i++) {
        double grown = late_growth(search, (struct site){site.tracks + i, 1}, growth);
        if (grown > most) {
            most = grown;
            fastest = site.tracks[i];
        }
    }
    return fastest;
}

/* How many names two paths have in common from the root, up to and including a step. */
static uint32_t shared_depth(const struct path *model, uint32_t step, const struct path *path)
{
    uint32_t depth = 0;
    while (depth <= step && depth < path->depth &&
           path->steps[depth].name == model->steps[depth].name)
        depth++;
    return depth;
}

/* The share of a leak's growth that comes by the same way as `fastest`, as far as a step. */
static double share_through(const struct search *search, struct site site,
                            const struct track *fastest, uint32_t step, const struct growth *growth)
{
    double through = 0;
    for (size_t i = 0; i < site.count; i++)
        if (shared_depth(path_of(search, fastest), step, path_of(search, site.tracks[i])) > step)
            through += late_growth(search, (struct site){site.tracks + i, 1}, growth);
    return fmin(1, fmax(0, through / late_growth(search, site, growth)));
}

static void add_verdict(struct search *search, struct site site, const struct track *fastest,
                        uint32_t step, const struct growth *growth)
{
    double share =
        growth->course != COURSE_STEADY ? share_through(search, site, fastest, step, growth) : 0;
    array_push(&search->verdicts, (struct verdict){site, fastest->path, step, share,
                                                   search->suppressed[fastest->path], *growth});
}

static struct amount allocated_by(struct site site)
{
    struct amount sum = {0};
    for (size_t i = 0; i < site.count; i++) {
        sum.bytes += site.tracks[i]->allocated;
        sum.objects += site.tracks[i]->objects;
    }
    return sum;
}

/* Whether a function is a mere go-between for one leaking caller: it also serves others, of whom
 * several, or one that asks for blocks of another size, keep nothing. */
static bool serves_innocents(const struct search *search, struct site site, uint32_t level,
                             struct site guilty, const struct growth *growth)
{
    const struct step *callee = step_of(search, guilty.tracks[0], level / 2 - 1);
    const struct step *caller = step_of(search, guilty.tracks[0], level / 2);
    const struct function *function = step_function(search->view, callee);
    if (!caller || !function || function->language != LANGUAGE_NATIVE ||
        caller->name == callee->name || is_entry_point(step_name(search->view, caller)))
        return false;

    struct amount own = allocated_by(guilty);
    double grown = late_growth(search, guilty, growth);
    size_t innocents = 0;
    for (struct site part; take_part(search, &site, level, &part);) {
        struct amount other = allocated_by(part);
        if (part.tracks == guilty.tracks || other.bytes < grown / 16 ||
            late_growth(search, part, growth) > 0.1 * other.bytes * grown / own.bytes)
            continue;
        double sizes = (other.bytes / other.objects) / (own.bytes / own.objects);
        innocents += sizes > 1.2 || sizes < 1 / 1.2 ? 2 : 1;
    }
    return innocents >= 2;
}

/* Where a search stands: how far it has come, and what it has learnt on the way. */
struct descent {
    int splits;
    uint32_t outwards; /* the step to blame, counted from the innermost */
};

static void search_site(struct search *search, struct site site, struct descent descent,
                        const struct growth *growth);

static void search_parts(struct search *search, struct site site, struct descent descent)
{
    uint32_t level = split_level(search, site);
    if (level == NONE || descent.splits >= DEEPEST_SPLIT)
        return;
    struct site rest = site;
    for (struct site part; take_part(search, &rest, level, &part);) {
        if (!is_worth_testing(search, part))
            continue;
        struct growth growth = judge(search, part);
        struct descent inner = {descent.splits + 1, descent.outwards};
        if (growth.course == COURSE_LEAKING && level == 2 * descent.outwards + 2 &&
            serves_innocents(search, site, level, part, &growth))
            inner.outwards++;
        search_site(search, part, inner, &growth);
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
static void search_site(struct search *search, struct site site, struct descent descent,
                        const struct growth *growth)
{
    size_t first = search->verdicts.count;
    search_parts(search, site, descent);
    if (growth->course != COURSE_LEAKING || parts_suffice(search, first, growth))
        return;
    search->verdicts.count = first;
    const struct track *fastest = fastest_track(search, site, growth);
    add_verdict(search, site, fastest, path_owner(search->view, fastest->path) - descent.outwards,
                growth);
}

/* Returns whether any of it leaks, or may. */
static bool search_function(struct search *search, struct site function)
{
    size_t first = search->verdicts.count;
    struct growth growth = judge(search, function);
    search_site(search, function, (struct descent){0}, &growth);
    if (search->verdicts.count > first)
        return true;
    const struct track *fastest = fastest_track(search, function, &growth);
    add_verdict(search, function, fastest, path_owner(search->view, fastest->path), &growth);
    return growth.course != COURSE_STEADY;
}

/* An object whose parts come from many functions can leak with none of them standing out. It is
 * put down to their nearest common caller. Under `least` bytes it is undecided. Returns whether
 * they grow. */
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
    const struct track *fastest = fastest_track(search, functions, &growth);
    uint32_t step = path_owner(search->view, fastest->path);
    while (step > 0 && share_through(search, functions, fastest, step, &growth) < MOST)
        step--;
    if (share_through(search, functions, fastest, step, &growth) < MOST)
        step = path_owner(search->view, fastest->path);
    add_verdict(search, functions, fastest, step, &growth);
    return true;
}

static void append(struct site *to, struct site part)
{
    memcpy(to->tracks + to->count, part.tracks, part.count * sizeof *part.tracks);
    to->count += part.count;
}

/* The functions that could leak unseen are tested together: first those that hold little, and then
 * also those that gained little, whose turnover may drown it. Each heap's come in one run. */
static void search_heap(struct search *search, struct site *rest)
{
    const struct run *run = search->run;
    double visible = smallest_leak(&search->criteria, run->interval);
    struct stretch late = past_warm_up(
        &(struct growth){.since = run->clocks.time.from, .until = run->clocks.time.to});
    struct site small = {rest->tracks + run->tracks.count, 0};
    struct site slow = {small.tracks + run->tracks.count, 0}, function;
    enum heap heap = path_heap(search->view, rest->tracks[0]->path);
    size_t first = search->verdicts.count;
    while (rest->count > 0 && path_heap(search->view, rest->tracks[0]->path) == heap) {
        take_part(search, rest, 0, &function);
        if ((is_worth_testing(search, function) && search_function(search, function)) ||
            search->suppressed[function.tracks[0]->path])
            continue;
        if (held_by(function).value < visible)
            append(&small, function);
        if (fabs(site_growth(run, function, late.from, late.to)) < visible)
            append(&slow, function);
    }
    /* Beside a leak, they are more likely its smaller parts than a warm-up. */
    double least = LEAST_SCATTERED;
    for (size_t i = first; i < search->verdicts.count; i++)
        least = search->verdicts.items[i].growth.course == COURSE_LEAKING ? 0 : least;
    if (!search_scattered(search, small, least) && slow.count > small.count)
        search_scattered(search, slow, INFINITY);
}

static void set_criteria(struct search *search, struct site all)
{
    const struct run *run = search->run;
    search->criteria.least_growth = fmin(fmax(LEAST_SHARE * run->peak, LEAST_BYTES), ALWAYS_ENOUGH);
    for (struct site function; take_part(search, &all, 0, &function);)
        search->site_count += count_sites(search, function, 0);
    /* Bonferroni: each try gets an equal part of the chance of a false alarm. */
    double tries = TRIES_PER_SITE * (double)(search->site_count + 1) * (double)search->run_count;
    search->criteria.z = normal_quantile(FALSE_ALARMS / tries);
}

void search_run(struct search *search)
{
    const struct run *run = search->run;
    search->tracks = xcalloc(3 * run->tracks.count, sizeof *search->tracks);
    struct site all = {search->tracks, run->tracks.count};
    for (size_t i = 0; i < all.count; i++)
        all.tracks[i] = &run->tracks.items[i];
    qsort_r(all.tracks, all.count, sizeof *all.tracks, by_keys, search);
    set_criteria(search, all);

    struct collections collections = collections_of(search->view, run);
    struct saturation saturation = saturation_of(search->view, run);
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
    array_free(&search->verdicts);
    free(search->tracks);
}
