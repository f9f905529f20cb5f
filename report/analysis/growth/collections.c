#include "report/analysis/growth/collections.h"

#include "report/analysis/growth/mappings.h"
#include "report/analysis/growth/window.h"
#include "report/analysis/process/limit.h"

#include <math.h>

/* A cache that is still filling has lost nothing at a collection either. So growth is a leak only
 * if collections have confirmed this share of it. */
static const double CONFIRMED = 0.5;

/* V8 lets its heap grow by a factor between collections, so each tooth may outdo the last. */
static const double NEXT_TOOTH = 2;

/* An object that has outlived this many collections is old: HotSpot's highest tenuring threshold,
 * and V8's two scavenges. Where they were not counted, it must have lived this share of the run. */
enum { JAVA_YOUTH = 16, JS_YOUTH = 3 };
static const double YOUTH_SHARE = 0.05;

#define HOW_TO_TELL                                                                         \
    "While the process runs, `heapprof leaks PID --collect` asks it for a collection, and " \
    "then judges."

static const char UNCOLLECTED[] = "It may be only garbage: no garbage collection has looked at "
                                  "most of it yet. " HOW_TO_TELL;
static const char COLLECTED_ONCE[] =
    "Most of it was garbage, but some has survived from all through the run. A second garbage "
    "collection, after more load, would tell if that part grows. " HOW_TO_TELL;

bool may_be_garbage(const struct growth *growth)
{
    return growth->remark == UNCOLLECTED || growth->remark == COLLECTED_ONCE;
}

/* When a process's old objects were last looked at. 0 if they never were, and NAN if the recording
 * does not say. */
static double last_collection(const struct process *process)
{
    return last_vital(process, VITAL_COLLECTED_AT, INFINITY) / 1e6;
}

static void add_time(struct collections *collections, double time)
{
    if (time > collections->run->start && time <= collections->run->end &&
        (collections->times.count == 0 || time > *array_last(&collections->times)))
        array_push(&collections->times, time);
}

static void read_reported(struct collections *collections, const struct process *process)
{
    const struct tick *tick = process->ticks.items, *end = tick + process->ticks.count;
    array_each(reading, &process->vitals) {
        double time = (double)reading->value[VITAL_COLLECTED_AT] / 1e6;
        while (tick + 1 < end && tick[1].start <= time)
            tick++;
        if (time > 0 && tick < end)
            add_time(collections, collections->run->start + fmax(time, tick->end));
    }
}

/* `counts` has the collections so far, at the start of each tick. */
static bool frees_old_object(const struct process *process, size_t index, const double *counts)
{
    const struct tick *ticks = process->ticks.items, *tick = &ticks[index];
    unsigned oldest = 0, youth = JS_YOUTH;
    for (size_t i = 0; i < tick->change_count; i++) {
        const struct change *change = &process->changes.items[tick->first_change + i];
        enum heap heap = change->heap;
        if (is_collected(heap) && change->kind != CHANGE_ALLOCATED &&
            change_age_bucket(change->kind) > oldest) {
            oldest = change_age_bucket(change->kind);
            youth = heap == HEAP_JAVA ? JAVA_YOUTH : JS_YOUTH;
        }
    }
    if (oldest == 0)
        return false;
    double age = (double)age_bucket_limit_us(oldest - 1) / 1e6;
    size_t born = index;
    while (born > 0 && ticks[born - 1].start > tick->start - age)
        born--;
    return isnan(counts[index]) ? age >= YOUTH_SHARE * process->duration
                                : counts[index] - counts[born] > youth;
}

/* Version 1.0 did not report them, and some JVMs do not tell. The death of an old object does. */
static void infer(struct collections *collections, const struct process *process)
{
    double *counts = xcalloc(process->ticks.count, sizeof *counts);
    double count = last_vital(process, VITAL_GC_COUNT, INFINITY) >= 0 ? 0 : NAN;
    for (size_t i = 0, next = 0; i < process->ticks.count; i++) {
        const struct vitals *readings = process->vitals.items;
        for (; next < process->vitals.count &&
               (double)readings[next].time_us / 1e6 <= process->ticks.items[i].start;
             next++)
            if (vitals_has(&readings[next], VITAL_GC_COUNT))
                count = (double)readings[next].value[VITAL_GC_COUNT];
        counts[i] = count;
        if (frees_old_object(process, i, counts))
            add_time(collections, collections->run->start + process->ticks.items[i].end);
    }
    free(counts);
}

static double collected_in(const struct view *view, const struct bundle *bundle)
{
    double bytes = 0;
    site_each_track(track, ((struct site){&bundle, 1})) {
        if (!is_freed_by_collector(view, track->path))
            continue;
        for (size_t i = 0; i < track->event_count; i++)
            bytes += track->events[i].allocates ? event_bytes(&track->events[i]).value : 0;
    }
    return bytes;
}

struct collections collections_of(const struct view *view, const struct run *run,
                                  const struct bundles *bundles)
{
    struct collections collections = {view, run, bundles,
                                      .collected = xcalloc(bundles->all.count, sizeof(double))};
    double collected = 0;
    array_each(bundle, &bundles->all)
        collected += collections.collected[bundle->number] = collected_in(view, bundle);
    if (collected == 0)
        return collections;
    const struct process *process = view_process(view, run->process);
    if (isnan(last_collection(process)))
        infer(&collections, process);
    else
        read_reported(&collections, process);
    array_each(time, &collections.times)
        collections.before_teardown += *time <= run->clocks.time.to;
    return collections;
}

void collections_free(struct collections *collections)
{
    free(collections->collected);
    array_free(&collections->times);
    prefix_free(&collections->last);
    prefix_free(&collections->hopeful);
}

/* An object that a collection found dead may have been so ever since the one before. */
static void hasten_deaths(const struct collections *collections, struct prefix *prefix)
{
    const struct run *run = &prefix->run;
    size_t count = run->clocks.periods.count, next = 0;
    uint32_t *earliest = xcalloc(count, sizeof *earliest);
    for (uint32_t i = 1; i < count; i++) {
        earliest[i] = earliest[i - 1];
        for (; next < collections->times.count &&
               collections->times.items[next] < run->times.items[i];
             next++)
            earliest[i] = i - 1;
    }
    array_each(bundle, &prefix->bundles.all)
        array_each(death, &bundle->deaths)
            death->died = earliest[death->died] > death->born ? earliest[death->died] : death->born;
    free(earliest);
}

static double live_at(const struct collections *collections, struct site site, double time)
{
    return site_live_at(collections->run, site, time).value;
}

/* Whether blocks have survived from each third of the time between the warm-up and `until`. */
static bool has_survivors_until(const struct run *run, struct site site, double until,
                                const struct criteria *criteria)
{
    double from = later_part((struct stretch){run->start, until}).from;
    struct estimate all = {0};
    unsigned thirds = 0;
    for (size_t i = 0; i < site.count; i++) {
        array_each(flow, &site.bundles[i]->flows) {
            double share = (run->times.items[flow->step] - from) / (until - from);
            if (share >= 0 && share < 1 && flow->survivors.value > 0) {
                estimate_add(&all, flow->survivors);
                thirds |= 1U << (int)(share * THIRDS);
            }
        }
    }
    return __builtin_popcount(thirds) == THIRDS && all.value >= criteria->least_growth &&
           deviations(all) >= criteria->z;
}

/* Garbage that waits long for its collection seems to have died old, which hides a leak beside it
 * at the same site. Then the survivors must speak, and the levels that two collections left. */
static struct growth look_beneath_garbage(struct collections *collections, struct site site,
                                          double last, const struct criteria *criteria)
{
    const struct run *run = collections->run;
    if (!collections->hopeful.is_read) {
        prefix_read(&collections->hopeful, collections->view, run, collections->bundles, last);
        hasten_deaths(collections, &collections->hopeful);
    }
    struct growth growth = prefix_growth(&collections->hopeful, site, criteria);
    if (growth.course == COURSE_STEADY || growth.fades)
        return (struct growth){0};
    /* The survivors of a ring or a cache come only from its last turn, and outnumber a leak's.
     * Until a second collection gives a level to compare, only older ones can show that leak. */
    if (growth.until - growth.since < growth.since - run->start)
        return collections->before_teardown == 1 &&
                       has_survivors_until(run, site, growth.since, criteria)
                   ? undecided(growth, COLLECTED_ONCE)
                   : (struct growth){0};
    struct stretch later = past_warm_up(&growth);
    array_each(time, &collections->times) {
        if (*time < later.from || *time > last - (last - later.from) / 4)
            continue;
        double gained = live_at(collections, site, last) - live_at(collections, site, *time);
        return gained >= CONFIRMED * growth_rate(&growth) * (last - *time) ? growth
                                                                           : (struct growth){0};
    }
    return undecided(growth, COLLECTED_ONCE);
}

/* The most that one collection took off a site. */
static double largest_tooth(const struct collections *collections, struct site site)
{
    enum { RECENT = 4, TICKS_BEFORE = 3 };
    const struct run *run = collections->run;
    double largest = 0;
    size_t step = run->times.count;
    for (size_t i = collections->before_teardown;
         i-- > 0 && i + RECENT >= collections->before_teardown;) {
        double time = collections->times.items[i];
        while (step > 0 && run->times.items[step - 1] > time)
            step--;
        if (step > TICKS_BEFORE)
            largest = fmax(
                largest, -site_growth(run, site, run->times.items[step - 1 - TICKS_BEFORE], time));
    }
    return largest;
}

/* A collection on the way out looks like a clean-up, and so lies beyond the run that is judged. */
static struct growth by_last_word(const struct collections *collections, struct site site,
                                  struct growth apparent)
{
    if (collections->times.count == collections->before_teardown)
        return undecided(apparent, UNCOLLECTED);
    double kept =
        site_growth(collections->run, site, apparent.since, *array_last(&collections->times));
    return kept >= (1 - WARM_UP) * apparent.amount.value
               ? apparent
               : (struct growth){.remark = "was mostly garbage at the last collection"};
}

/* Python frees its cycles only now and then, and does not say when. So a late rise may be one more
 * tooth, if the site has had one. */
static struct growth allow_for_cycles(const struct run *run, struct site site, struct growth growth)
{
    if (growth.course != COURSE_LEAKING || growth.since < later_part(run->clocks.time).from ||
        growth.amount.value > NEXT_TOOTH * deepest_fall_of(run, site))
        return growth;
    return undecided(growth, "It has risen and fallen before, as objects in cycles do when Python "
                             "collects them. A longer run, or gc.collect(), would tell.");
}

struct growth allow_for_garbage(struct collections *collections, struct site site,
                                struct growth apparent, const struct criteria *criteria)
{
    const struct run *run = collections->run;
    if (path_heap(collections->view, site.bundles[0]->tracks[0]->path) == HEAP_PYTHON)
        return allow_for_cycles(run, site, apparent);
    double collected = 0, all = site_allocated(site).bytes;
    for (size_t i = 0; i < site.count; i++)
        collected += collections->collected[site.bundles[i]->number];
    /* Snapshots do not say when collections happened. */
    if (2 * collected <= all || run->of_snapshots)
        return apparent;
    if (collections->before_teardown == 0)
        return apparent.course == COURSE_STEADY ? apparent
                                                : by_last_word(collections, site, apparent);

    double last = collections->times.items[collections->before_teardown - 1];
    prefix_read(&collections->last, collections->view, run, collections->bundles, last);
    struct growth judged = prefix_growth(&collections->last, site, criteria);
    bool is_hidden =
        judged.course == COURSE_STEADY && run->has_births && largest_tooth(collections, site) > 0;
    if (is_hidden)
        judged = graver(judged, look_beneath_garbage(collections, site, last, criteria));
    bool is_recent = last - judged.since >= CONFIRMED * (run->clocks.time.to - judged.since);
    if (apparent.course == COURSE_STEADY)
        return is_hidden && is_recent && judged.course != COURSE_STEADY ? judged : apparent;

    double unjudged = site_growth(run, site, last, run->clocks.time.to);
    if (judged.course == COURSE_STEADY && unjudged <= NEXT_TOOTH * largest_tooth(collections, site))
        return (struct growth){.remark = "is garbage at each collection"};
    if (judged.course != COURSE_STEADY && unjudged < criteria->least_growth)
        return is_hidden ? judged : apparent;
    if (judged.course != COURSE_LEAKING || !is_recent)
        return by_last_word(collections, site, apparent);
    /* What came later counts only as far as it kept the confirmed pace. */
    double expected = judged.amount.value + growth_rate(&judged) * (apparent.until - last);
    return apparent.course == COURSE_LEAKING &&
                   apparent.amount.value <= expected + Z_95 * sqrt(apparent.amount.variance)
               ? apparent
               : judged;
}
