/* What sampling adds to a rise is worked out, and held to a stated chance of a false alarm. What
 * tells a leak from a cache or a batch is a matter of shape, for which there is no such model:
 * those thresholds were chosen on the services of tests/support/shapes.h. */
#include "report/analysis/growth/growth.h"

#include "report/analysis/statistics.h"

#include <math.h>

/* A random walk rises this many times its deepest fall about once in a thousand tries. */
static const double RISE_TO_FALL = 8;

/* The deviations by which growth must stand out of a curve's real ups and downs. */
static const double WANDER_Z = 3.2;

/* The same out of the sampling noise, for the later half alone. */
static const double LATE_Z = 2.5;

/* Shares of a run: any leak may rest for the first, and none for longer than the second. */
static const double SHORTEST_STALL = 0.12, LONGEST_PAUSE = 0.4;

/* Growth has slowed when its pace is below this share of what it was. */
static const double SLOWED = 0.5;

/* Traffic that falls below this share excuses no further slowing. */
static const double QUIETEST = 0.2;

/* An eighth of a run that rises this many times more than any other holds a one-off load. */
static const double ONE_OFF = 3.5;

/* The deviations by which a slowing must stand out: fewer if the pace is below half of SLOWED. */
static const double SLOWED_Z = 2.7, STALLED_Z = 2.2;

/* The shares of the whole curve's pace that a restless one must keep in its later parts. */
static const double PACE_OF_LAST_HALF = 0.6, PACE_OF_LAST_THIRD = 0.4;

/* The share of its pace that a restless curve must keep outside its steepest part. */
static const double PACE_ELSEWHERE = 0.4;

/* A buffer grows by a factor between these two, so its last step is over a fifth of it. */
static const double LEAST_FACTOR = 1.3, GREATEST_FACTOR = 2.8, LEAST_JUMP = 0.2;

/* Fewer samples than this say little of the traffic. */
enum { FEWEST_FOR_TRAFFIC = 100 };

enum { MOST_LEVELS = 32, LUMP_PARTS = 16 };

struct stretch {
    const struct curve *curve;
    size_t first, last;
};

static double rise_of(struct stretch stretch)
{
    return stretch.curve->value[stretch.last] - stretch.curve->value[stretch.first];
}

static double length_of(struct stretch stretch)
{
    return stretch.curve->time[stretch.last] - stretch.curve->time[stretch.first];
}

static double variance_of(struct stretch stretch)
{
    return curve_variance(stretch.curve, stretch.first, stretch.last);
}

static struct stretch part_of(struct stretch stretch, size_t first, size_t last)
{
    return (struct stretch){stretch.curve, first, last};
}

static bool stands_out(double rise, double variance, const struct criteria *criteria,
                       struct tail tail)
{
    return rise >= criteria->least_growth && rise >= 2 * tail.bytes &&
           rise - tail.bytes > criteria->z * sqrt(variance);
}

/* The size of the lumps in which growth comes, be they samples or bursts: the variance of a part's
 * rise over its mean. Comparing neighbouring parts keeps a slow change of pace out of it: the
 * difference of two independent rises has twice the variance of one. */
static double lump_size(struct stretch stretch)
{
    const double *value = stretch.curve->value;
    size_t step = (stretch.last - stretch.first) / LUMP_PARTS + 1;
    double squares = 0, largest = 0;
    for (size_t i = stretch.first + step; i + step <= stretch.last; i += step) {
        double bend = value[i + step] - 2 * value[i] + value[i - step];
        squares += bend * bend / 2;
        largest = fmax(largest, bend * bend / 2);
    }
    /* The sharpest bend may be the very levelling off that is in question. */
    return (squares - largest) / rise_of(stretch);
}

/* How much `late` should grow for each byte that `early` did. A leak follows the traffic, so less
 * is expected of it when the process as a whole did less. */
static double expected_ratio(const struct run *run, struct stretch early, struct stretch late)
{
    const double *time = early.curve->time;
    double ratio = length_of(late) / length_of(early);
    double before = run_work(run, time[early.first], time[early.last]);
    double after = run_work(run, time[late.first], time[late.last]);
    if (before < fmax(2 * rise_of(early), FEWEST_FOR_TRAFFIC * run->interval))
        return ratio;
    return fmin(ratio, fmax(after / before, QUIETEST * ratio));
}

/* Whether the last part of a stretch, if longer than `pause`, is clearly slower than the rest. */
static bool slows_down(const struct run *run, struct stretch stretch, double pause, double lump,
                       struct tail tail)
{
    static const double SPLITS[] = {0.5, 0.35, 0.65, 0.8};
    for (size_t i = 0; i < COUNT_OF(SPLITS); i++) {
        size_t split = stretch.first + lround(SPLITS[i] * (double)(stretch.last - stretch.first));
        struct stretch early = part_of(stretch, stretch.first, split);
        struct stretch late = part_of(stretch, split, stretch.last);
        if (length_of(early) <= 0 || length_of(late) <= pause)
            continue;
        double ratio = expected_ratio(run, early, late), expected = ratio * rise_of(early);
        if (rise_of(late) >= SLOWED * expected)
            continue;
        /* The burden of proof is on the leak right after a faster rise, and where old blocks are
         * replaced, as in a cache that is full. */
        bool replaces =
            lump > 0 && variance_of(late) > 2 * lump * fmax(rise_of(late), SLOWED * expected);
        if ((tail.follows_rise && i == 0) || replaces)
            return true;
        /* Of ratio * early - late. At an even pace each part has the variance lump * its rise,
         * which gives the first term; sampling alone gives the second. */
        double variance = fmax(lump * rise_of(stretch) * ratio,
                               ratio * ratio * variance_of(early) + variance_of(late));
        double z = rise_of(late) < SLOWED / 2 * expected ? STALLED_Z : SLOWED_Z;
        if (expected - rise_of(late) > z * sqrt(variance))
            return true;
    }
    return false;
}

/* When a curve first passes each of some evenly spaced levels. */
struct rhythm {
    double first, last;
    double mean_gap;
    double last_jump;   /* the share of the levels that were passed at once, at the last */
    double gaps[3];     /* the longest waits for the next level, longest first */
    double gap_ends[3]; /* and when they ended */
};

static void note_gap(struct rhythm *rhythm, double gap, double end)
{
    size_t place = COUNT_OF(rhythm->gaps);
    for (; place > 0 && gap > rhythm->gaps[place - 1]; place--) {
        if (place < COUNT_OF(rhythm->gaps)) {
            rhythm->gaps[place] = rhythm->gaps[place - 1];
            rhythm->gap_ends[place] = rhythm->gap_ends[place - 1];
        }
    }
    if (place < COUNT_OF(rhythm->gaps)) {
        rhythm->gaps[place] = gap;
        rhythm->gap_ends[place] = end;
    }
}

static struct rhythm rhythm_of(struct stretch stretch, double fall)
{
    const struct curve *curve = stretch.curve;
    double rise = rise_of(stretch);
    /* Levels closer than a sample or a fall would be passed by noise. */
    double spacing = fmax(fmax(fall, variance_of(stretch) / rise), rise / MOST_LEVELS);
    size_t levels = fmax(RISE_TO_FALL, round(rise / spacing)), point = stretch.first;
    struct rhythm rhythm = {0};
    for (size_t i = 0; i < levels; i++) {
        double level = curve->value[stretch.first] + ((double)i + 0.5) * rise / (double)levels;
        while (point < stretch.last && curve->value[point] < level)
            point++;
        if (i == 0)
            rhythm.first = curve->time[point];
        else
            note_gap(&rhythm, curve->time[point] - rhythm.last, curve->time[point]);
        rhythm.last_jump =
            (curve->time[point] == rhythm.last ? rhythm.last_jump : 0) + 1 / (double)levels;
        rhythm.last = curve->time[point];
    }
    rhythm.mean_gap = (rhythm.last - rhythm.first) / (double)(levels - 1);
    return rhythm;
}

/* A buffer that doubles waits twice as long each time, and then jumps. */
static bool doubles(const struct rhythm *rhythm)
{
    for (size_t i = 0; i + 1 < COUNT_OF(rhythm->gaps); i++) {
        double ratio = rhythm->gaps[i] / rhythm->gaps[i + 1];
        double began = rhythm->gap_ends[i] - rhythm->gaps[i];
        if (!(ratio > LEAST_FACTOR && ratio < GREATEST_FACTOR) ||
            fabs(began - rhythm->gap_ends[i + 1]) > 1e-9)
            return false;
    }
    return rhythm->gap_ends[0] == rhythm->last && rhythm->last_jump > LEAST_JUMP;
}

/* How long the curve may stand still at its end, going by how it paused before. One long pause
 * proves nothing, so the second longest counts, with more margin the less regular they are. */
static double longest_rest(const struct rhythm *rhythm, double run_length)
{
    if (doubles(rhythm))
        return 1.15 * rhythm->gaps[0] * rhythm->gaps[0] / rhythm->gaps[1];
    double unevenness = rhythm->gaps[0] / (rhythm->gaps[rhythm->gaps[2] > 0 ? 2 : 1] + 1e-9);
    double rest = rhythm->gaps[1] * fmin(1.3 * unevenness, 3) + rhythm->mean_gap / 2;
    return fmin(fmax(rest, SHORTEST_STALL * run_length), LONGEST_PAUSE * run_length);
}

/* Widens or narrows a stretch that passed to where the growth began, for a truer rate. */
static size_t onset_of(struct stretch stretch, const struct rhythm *rhythm, double rest,
                       double lump)
{
    const struct curve *curve = stretch.curve;
    size_t onset = stretch.first;
    if (rhythm->first - curve->time[onset] > rest) {
        while (curve->time[onset + 1] < rhythm->first - fmax(rhythm->mean_gap, rhythm->gaps[2]) / 2)
            onset++;
        return onset;
    }
    double rate = rise_of(stretch) / length_of(stretch);
    for (size_t point = stretch.first; point-- > 0;) {
        struct stretch before = part_of(stretch, point, stretch.first);
        double expected = rate * length_of(before);
        if (fabs(rise_of(before) - expected) <= 0.1 * expected + 1.5 * sqrt(lump * expected))
            onset = point;
    }
    return onset;
}

static struct growth growth_of(double since, double until, double rise, double variance)
{
    double length = until - since;
    return (struct growth){since, until, rise / length, variance / (length * length),
                           variance > 0 ? rise / sqrt(variance) : INFINITY};
}

/* The part of `width` steps that rises most, of those that do not overlap `taken`. */
static struct stretch steepest_part(struct stretch stretch, size_t width, struct stretch taken)
{
    struct stretch steepest = part_of(stretch, stretch.first, stretch.first);
    for (size_t i = stretch.first; i + width <= stretch.last; i++) {
        struct stretch part = part_of(stretch, i, i + width);
        if ((part.last <= taken.first || part.first >= taken.last) &&
            rise_of(part) > rise_of(steepest))
            steepest = part;
    }
    return steepest;
}

/* A stretch's rise, with a one-off load in it counted at the pace of the rest. */
static struct estimate sustained_rise(struct stretch stretch)
{
    size_t width = stretch.curve->count / 8;
    struct stretch load = steepest_part(stretch, width, (struct stretch){0});
    struct stretch next = steepest_part(stretch, width, load);
    if (stretch.last - stretch.first < 3 * width || rise_of(load) < ONE_OFF * rise_of(next))
        return (struct estimate){rise_of(stretch), variance_of(stretch)};
    struct stretch before = part_of(stretch, stretch.first, load.first);
    struct stretch after = part_of(stretch, load.last, stretch.last);
    double scale = length_of(stretch) / (length_of(before) + length_of(after));
    return (struct estimate){scale * (rise_of(before) + rise_of(after)),
                             scale * scale * (variance_of(before) + variance_of(after))};
}

bool grows_steadily(const struct curve *curve, size_t first, size_t end,
                    const struct criteria *criteria, struct tail tail, struct growth *growth)
{
    struct stretch stretch = {curve, first, end - 1};
    double rise = rise_of(stretch), fall = curve_largest_fall(curve, first, end);
    if (!stands_out(rise, variance_of(stretch), criteria, tail) || rise < RISE_TO_FALL * fall)
        return false;

    /* Without its longest pause, growth in one or two steps takes no time. */
    struct rhythm rhythm = rhythm_of(stretch, fall);
    if (rhythm.last - rhythm.first - rhythm.gaps[0] < criteria->shortest_span)
        return false;

    double rest = longest_rest(&rhythm, criteria->end - criteria->start);
    double lump = fmax(lump_size(stretch), variance_of(stretch) / rise);
    if (curve->time[stretch.last] - rhythm.last > rest ||
        slows_down(criteria->run, stretch, rest, lump, tail))
        return false;

    stretch.first = onset_of(stretch, &rhythm, rest, lump);
    struct estimate sustained = sustained_rise(stretch);
    *growth = growth_of(curve->time[stretch.first], curve->time[stretch.last], sustained.value,
                        sustained.variance);
    return stands_out(sustained.value, sustained.variance, criteria, (struct tail){0});
}

/* The rise of the least-squares line, from the first point to the last: the sum of w(i) x(i), with
 * w(i) = length * (t(i) - mean t) / (the sum of (t - mean t)²). */
static struct estimate fitted_rise(struct stretch stretch)
{
    const struct curve *curve = stretch.curve;
    double mean = 0, spread = 0, rise = 0, weights[CURVE_POINTS] = {0};
    for (size_t i = stretch.first; i <= stretch.last; i++)
        mean += curve->time[i] / (double)(stretch.last - stretch.first + 1);
    for (size_t i = stretch.first; i <= stretch.last; i++)
        spread += (curve->time[i] - mean) * (curve->time[i] - mean);
    for (size_t i = stretch.first; i <= stretch.last; i++) {
        weights[i] = (curve->time[i] - mean) / spread * length_of(stretch);
        rise += weights[i] * curve->value[i];
    }
    return (struct estimate){rise, curve_contrast_variance(curve, weights)};
}

/* Noise hides a levelling off, so the later points must show growth by themselves. */
static bool keeps_pace(struct stretch all, double rise)
{
    struct stretch half = part_of(all, all.last / 2, all.last);
    struct stretch third = part_of(all, all.last - (all.last + 2) / 3, all.last);
    struct estimate late = fitted_rise(half);
    double pace = rise / length_of(all);
    return late.value > LATE_Z * sqrt(late.variance) &&
           late.value > PACE_OF_LAST_HALF * pace * length_of(half) &&
           fitted_rise(third).value > PACE_OF_LAST_THIRD * pace * length_of(third);
}

/* The variance that the rise would have if the curve's scatter, beyond what sampling explains, were
 * the steps of a random walk. A walk that gains the variance v in each part gains only 2v/3 between
 * the means of neighbouring parts, hence the 1.5. */
static double wander_variance(struct stretch all, double rise)
{
    double scatter = 0, explained = 0, count = (double)all.last;
    for (size_t i = 0; i < all.last; i++) {
        struct stretch step = part_of(all, i, i + 1);
        double residual = rise_of(step) - rise * length_of(step) / length_of(all);
        scatter += residual * residual * count / (count - 1);
        explained += variance_of(step);
    }
    return 1.5 * fmax(0, scatter - explained);
}

/* Whether much growth is left without the largest rise over `width` neighbouring steps. */
static bool is_spread(struct stretch all, size_t width)
{
    struct stretch largest = steepest_part(all, width, (struct stretch){0});
    double rest_share = 1 - length_of(largest) / length_of(all);
    return rise_of(all) - rise_of(largest) > PACE_ELSEWHERE * rest_share * rise_of(all);
}

bool grows_on_the_whole(const struct curve *curve, bool may_be_uneven,
                        const struct criteria *criteria, struct tail tail, struct growth *growth)
{
    if (curve->count < 3)
        return false;
    struct stretch all = {curve, 0, curve->count - 1};
    if (length_of(all) < 2 * criteria->shortest_span)
        return false;
    struct estimate rise = fitted_rise(all);
    if (!stands_out(rise.value, rise.variance, criteria, tail) || rise_of(all) <= 0)
        return false;

    bool only_rises = rise.value >= RISE_TO_FALL * curve_largest_fall(curve, 0, curve->count);
    double wander = may_be_uneven && only_rises ? 0 : wander_variance(all, rise.value);
    /* The sampling variance is known, but the wander was estimated from these very points, less two
     * for the line. So the rise must exceed sqrt(z² sampling + t² wander), with Student's t. */
    double t = student_quantile(WANDER_Z, (double)curve->count - 2);
    if (rise.value * rise.value < criteria->z * criteria->z * rise.variance + t * t * wander)
        return false;
    if (!is_spread(all, curve->count > 6 ? 2 : 1) || !keeps_pace(all, rise.value) ||
        slows_down(criteria->run, all, 0, 0, tail))
        return false;
    *growth = growth_of(curve->time[0], curve->time[all.last], rise.value, rise.variance + wander);
    return true;
}
