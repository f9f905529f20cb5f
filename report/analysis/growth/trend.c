#include "report/analysis/growth/trend.h"

#include "report/analysis/growth/cycle.h"

#include <math.h>

/* The shares of a run from which growth is looked for. The first leaves out the start-up. */
static const double STARTS[] = {0.04, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8};

/* A late rise must be this many times any earlier fall. */
static const double RISE_TO_TOOTH = 3;

/* A restless curve needs the rest of the run from here to show growth. */
static const double LATEST_RESTLESS_START = 0.6;

/* An earlier rise leaves a tail if it was this many times as fast. */
static const double FASTER = 1.2;

/* The share of its pace that a tail keeps from one stretch to the next: at most, and if it ends. */
static const double SLOWEST_DECAY = 0.9, ABRUPT_DECAY = 0.15;

/* The deviations by which a last fall must stand out of the sampling noise. */
static const double CLEAN_UP_Z = 3;

enum { FEW_POINTS = 24, MEANS = 12, LOWS = 8, TROUGH_ROUNDS = 2 };

/* A curve under judgement, up to the point before `end`. */
struct subject {
    const struct curve *curve;
    size_t end;
    const struct criteria *criteria;
    double given_back;
};

static double time_at(const struct subject *subject, double share)
{
    return subject->criteria->start + share * (subject->criteria->end - subject->criteria->start);
}

/* The first point at or after a time, or else the last one. */
static size_t point_at(const struct subject *subject, double time)
{
    size_t point = 0;
    while (point + 1 < subject->end && subject->curve->time[point] < time)
        point++;
    return point;
}

static double level_at(const struct subject *subject, double share)
{
    return subject->curve->value[point_at(subject, time_at(subject, share))];
}

/* Carries on the decay between the two stretches of `width` that end at `start`. If the later rose
 * r times what the earlier did, the n that are left rise by later * (r + r² + ... + rⁿ). */
static double decay_after(const struct subject *subject, double start, double width, double *ratio)
{
    double middle = level_at(subject, start - width);
    double earlier = middle - level_at(subject, start - 2 * width);
    double later = fmax(0, level_at(subject, start) - middle);
    *ratio = later < SLOWEST_DECAY * earlier ? later / earlier : SLOWEST_DECAY;
    return later * *ratio * (1 - pow(*ratio, (1 - start) / width)) / (1 - *ratio);
}

/* A cache fills ever more slowly, so the end of its curve alone looks like a small leak. */
static struct tail tail_at(const struct subject *subject, double start)
{
    double level = level_at(subject, start);
    double before = (level - level_at(subject, STARTS[0])) / (start - STARTS[0]);
    double after = (level_at(subject, 1) - level) / (1 - start);
    if (start <= STARTS[0] || before <= FASTER * after)
        return (struct tail){0};

    double ratio, width = fmin(start / 2, 0.2);
    double bytes = decay_after(subject, start, width, &ratio);
    for (int halving = 0; halving < 2; halving++) {
        /* Narrow stretches are noisy, and count only if they show an abrupt end. */
        width /= 2;
        double narrow = decay_after(subject, start, width, &ratio);
        if (ratio < ABRUPT_DECAY)
            bytes = fmin(bytes, narrow);
    }
    return (struct tail){true, bytes};
}

static bool is_one_more_tooth(const struct subject *subject, const struct growth *growth)
{
    size_t settled = point_at(subject, time_at(subject, WARM_UP));
    size_t onset = point_at(subject, growth->since);
    if (onset <= settled)
        return false;
    double fall = fmax(subject->given_back, curve_largest_fall(subject->curve, settled, onset + 1));
    return growth->rate * (growth->until - growth->since) < RISE_TO_TOOTH * fall;
}

static bool rises(const struct subject *subject, struct growth *growth)
{
    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        size_t first = point_at(subject, time_at(subject, STARTS[i]));
        if (grows_steadily(subject->curve, first, subject->end, subject->criteria,
                           tail_at(subject, STARTS[i]), growth) &&
            !is_one_more_tooth(subject, growth))
            return true;
    }
    return false;
}

typedef struct curve summary(const struct curve *curve, size_t first, size_t end, size_t parts);

static bool summary_rises(const struct subject *subject, summary *summarize, size_t parts,
                          bool may_be_uneven, struct growth *growth)
{
    for (size_t i = 0; i < COUNT_OF(STARTS) && STARTS[i] <= LATEST_RESTLESS_START; i++) {
        /* Snapshots were taken when the user chose, and each of a few is needed. */
        size_t first = may_be_uneven && i == 0 ? 0 : point_at(subject, time_at(subject, STARTS[i]));
        struct curve points = summarize(subject->curve, first, subject->end, parts);
        bool found = grows_on_the_whole(&points, may_be_uneven, subject->criteria,
                                        tail_at(subject, STARTS[i]), growth);
        curve_free(&points);
        if (found && (may_be_uneven || !is_one_more_tooth(subject, growth))) {
            /* The summary's outer points stand for stretches that reach further. */
            growth->since = subject->curve->time[i == 0 ? 0 : first];
            growth->until = subject->curve->time[subject->end - 1];
            return true;
        }
    }
    return false;
}

/* Troughs say nothing of the present if they stopped coming. */
static bool troughs_go_on(const struct curve *troughs, double end)
{
    double longest = 0;
    for (size_t i = 1; i < troughs->count; i++)
        longest = fmax(longest, troughs->time[i] - troughs->time[i - 1]);
    return troughs->count >= 3 && end - troughs->time[troughs->count - 1] <= 2 * longest;
}

/* A collector's minor cycles leave troughs that are a sawtooth themselves, hence the rounds. */
static bool troughs_rise(const struct subject *subject, int rounds, struct growth *growth)
{
    struct curve troughs = curve_troughs(subject->curve, subject->end);
    struct subject lower = {&troughs, troughs.count, subject->criteria, 0};
    bool found = troughs_go_on(&troughs, subject->criteria->end) &&
                 (summary_rises(&lower, curve_means, MEANS, false, growth) ||
                  (rounds > 1 && troughs_rise(&lower, rounds - 1, growth)));
    curve_free(&troughs);
    if (found)
        growth->until = subject->curve->time[subject->end - 1];
    return found;
}

static bool rises_beneath_cycle(const struct subject *subject, size_t first, struct growth *growth)
{
    struct curve adjusted = *subject->curve; /* which shares its variances */
    struct subject beneath = *subject;
    beneath.curve = &adjusted;
    return remove_cycle(&adjusted, first, subject->end) &&
           summary_rises(&beneath, curve_means, MEANS, false, growth);
}

static bool grows(const struct subject *subject, struct growth *growth)
{
    if (subject->curve->count < FEW_POINTS)
        return summary_rises(subject, curve_means, FEW_POINTS, true, growth);
    if (rises(subject, growth))
        return true;
    /* Without falls there was nothing in the way of the first test. */
    size_t first = point_at(subject, time_at(subject, STARTS[0]));
    if (curve_largest_fall(subject->curve, first, subject->end) == 0)
        return false;
    return troughs_rise(subject, TROUGH_ROUNDS, growth) ||
           summary_rises(subject, curve_means, MEANS, false, growth) ||
           (curve_drops(subject->curve, first, subject->end) &&
            summary_rises(subject, curve_lows, LOWS, false, growth)) ||
           rises_beneath_cycle(subject, first, growth);
}

/* Memory that grew all through the run is a leak even if it is freed on the way out. */
static size_t end_before_clean_up(const struct run *run, const struct curve *curve)
{
    size_t last = curve->count - 1, highest = last;
    for (size_t i = last; i-- > 0 && curve->time[i + 1] >= run->exit_from;)
        if (curve->value[i] > curve->value[highest])
            highest = i;
    double fall = curve->value[highest] - curve->value[last];
    return fall > CLEAN_UP_Z * sqrt(curve_variance(curve, highest, last)) ? highest + 1
                                                                          : curve->count;
}

static double share_on_reaching(const struct subject *subject, double level)
{
    size_t point = 0;
    while (point + 1 < subject->end && subject->curve->value[point] < level)
        point++;
    return (subject->curve->time[point] - subject->criteria->start) /
           (subject->criteria->end - subject->criteria->start);
}

static const char *shape_of(const struct subject *subject, double largest_fall)
{
    double level = level_at(subject, 1);
    if (largest_fall > 0.5 * level)
        return "rises and falls";
    double began = share_on_reaching(subject, 0.15 * level);
    double full = share_on_reaching(subject, 0.85 * level);
    if (full < 0.1)
        return largest_fall > 0 ? "steady since start-up" : "loaded at start-up";
    if (full - began < 0.1)
        return "rose once";
    return full < 0.75 ? "levels off" : "rose lately; a longer run would tell";
}

struct trend trend_of(const struct run *run, struct site site, const struct criteria *criteria,
                      double given_back)
{
    struct curve curve = curve_of(run, site);
    struct criteria own = *criteria;
    struct subject subject = {&curve, end_before_clean_up(run, &curve), &own, given_back};
    own.end = subject.end < curve.count ? curve.time[subject.end - 1] : run->busy_until;

    struct trend trend = {.until = own.end};
    size_t settled = point_at(&subject, time_at(&subject, STARTS[1]));
    trend.largest_fall = curve_largest_fall(&curve, settled, subject.end);
    trend.leaks = grows(&subject, &trend.growth);
    if (!trend.leaks)
        trend.shape = shape_of(&subject, trend.largest_fall);
    curve_free(&curve);
    return trend;
}
