#include "report/analysis/growth/curve.h"

#include "report/analysis/statistics.h"

#include <math.h>

/* A fall counts as a tooth's if it is this share of the deepest. */
static const double TOOTH_DEPTH = 0.4;

/* A random walk has troughs too, but it dithers on its way down. */
static const double DIRECT = 0.8;

/* The deviations by which a sudden fall must stand out of the sampling noise. */
static const double DROP_Z = 4;

static void set_variance(struct curve *curve, size_t from, size_t to, double variance)
{
    curve->variances[from * curve->count + to] = variance;
    curve->variances[to * curve->count + from] = variance;
}

/* The site's live bytes after each step of the run. */
static struct estimate *readings_of(const struct run *run, struct site site)
{
    struct estimate *readings = xcalloc(run->times.count, sizeof *readings);
    for (size_t i = 0; i < site.count; i++) {
        const struct event *events = run->events.items + site.tracks[i]->first_event;
        for (size_t j = 0; j < site.tracks[i]->event_count; j++)
            event_apply(&readings[events[j].step], &events[j]);
    }
    for (size_t step = 1; step < run->times.count; step++)
        estimate_add(&readings[step], readings[step - 1]);
    return readings;
}

/* What is known of each point besides its time and value. */
struct points {
    size_t steps_before[CURVE_POINTS]; /* how many of the run's steps it includes */
    double variance[CURVE_POINTS];
    double freed[CURVE_POINTS][AGE_BUCKETS]; /* the variance of the frees since the last point */
};

static void add_point(struct curve *curve, struct points *points, double time, size_t steps,
                      const struct estimate *readings)
{
    struct estimate reading = steps > 0 ? readings[steps - 1] : (struct estimate){0};
    points->steps_before[curve->count] = steps;
    points->variance[curve->count] = fmax(0, reading.variance);
    curve->time[curve->count] = time;
    curve->value[curve->count++] = reading.value;
}

static void choose_points(const struct run *run, const struct estimate *readings,
                          struct curve *curve, struct points *points)
{
    const double *times = run->times.items;
    if (run->of_snapshots && run->times.count <= CURVE_POINTS) {
        for (size_t step = 0; step < run->times.count; step++)
            add_point(curve, points, times[step], step + 1, readings);
        return;
    }
    double width = (run->busy_until - run->start) / CURVE_POINTS;
    size_t step = 0;
    for (size_t bin = 1; bin <= CURVE_POINTS; bin++) {
        double end = bin < CURVE_POINTS ? run->start + bin * width : run->busy_until;
        size_t first = step, lowest = step;
        for (; step < run->times.count && times[step] <= end; step++)
            if (readings[step].value < readings[lowest].value)
                lowest = step;
        if (step > first)
            add_point(curve, points, times[lowest], lowest + 1, readings);
        else
            add_point(curve, points, end - width / 2, step, readings);
    }
}

static void sum_frees(const struct run *run, struct site site, size_t count, struct points *points)
{
    for (size_t i = 0; i < site.count; i++) {
        const struct event *events = run->events.items + site.tracks[i]->first_event;
        size_t point = 0;
        for (size_t j = 0; j < site.tracks[i]->event_count; j++) {
            while (point < count && events[j].step >= points->steps_before[point])
                point++;
            if (point < count && events[j].bucket != NONE)
                points->freed[point][events[j].bucket] += events[j].variance;
        }
    }
}

static void fill_variances(struct curve *curve, const struct points *points)
{
    double died[CURVE_POINTS] = {0}; /* of the blocks that were alive at each earlier point */
    for (size_t to = 1; to < curve->count; to++) {
        double start = curve->time[to - 1], width = curve->time[to] - start;
        for (unsigned bucket = 0; bucket < AGE_BUCKETS; bucket++) {
            for (size_t from = to; points->freed[to][bucket] > 0 && from-- > 0;) {
                double share = share_born_before(bucket, start - curve->time[from], width);
                if (share == 0)
                    break;
                died[from] += share * points->freed[to][bucket];
            }
        }
        for (size_t from = 0; from < to; from++)
            set_variance(curve, from, to,
                         change_variance(points->variance[from], points->variance[to], died[from]));
    }
}

struct curve curve_of(const struct run *run, struct site site)
{
    struct curve curve = {0};
    struct points points = {0};
    struct estimate *readings = readings_of(run, site);
    choose_points(run, readings, &curve, &points);
    free(readings);
    sum_frees(run, site, curve.count, &points);
    curve.variances = xcalloc(curve.count * curve.count, sizeof *curve.variances);
    fill_variances(&curve, &points);
    return curve;
}

struct range {
    size_t first, end;
};

static double mean_variance(const struct curve *curve, struct range left, struct range right)
{
    double sum = 0;
    for (size_t i = left.first; i < left.end; i++)
        for (size_t j = right.first; j < right.end; j++)
            sum += curve_variance(curve, i, j);
    return sum / (double)((left.end - left.first) * (right.end - right.first));
}

/* One point for the mean of each range. With V(A, B) the mean variance of a change from a point of
 * A to one of B, the change between the two means has V(A, B) - (V(A, A) + V(B, B))/2. */
static struct curve merge(const struct curve *curve, const struct range *ranges, size_t count)
{
    struct curve merged = {.count = count, .variances = xcalloc(count * count, sizeof(double))};
    double within[CURVE_POINTS];
    for (size_t i = 0; i < count; i++) {
        double size = ranges[i].end - ranges[i].first;
        for (size_t point = ranges[i].first; point < ranges[i].end; point++) {
            merged.time[i] += curve->time[point] / size;
            merged.value[i] += curve->value[point] / size;
        }
        within[i] = mean_variance(curve, ranges[i], ranges[i]);
        for (size_t j = 0; j < i; j++) {
            double between = mean_variance(curve, ranges[i], ranges[j]);
            set_variance(&merged, i, j, fmax(0, between - (within[i] + within[j]) / 2));
        }
    }
    return merged;
}

static size_t cut_evenly(size_t first, size_t end, size_t parts, struct range *ranges)
{
    size_t size = end - first, count = size < parts ? size : parts;
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct range){first + size * i / count, first + size * (i + 1) / count};
    return count;
}

struct curve curve_means(const struct curve *curve, size_t first, size_t end, size_t parts)
{
    struct range ranges[CURVE_POINTS];
    return merge(curve, ranges, cut_evenly(first, end, parts, ranges));
}

struct curve curve_lows(const struct curve *curve, size_t first, size_t end, size_t parts)
{
    struct range ranges[CURVE_POINTS];
    size_t count = cut_evenly(first, end, parts, ranges);
    for (size_t i = 0; i < count; i++) {
        size_t lowest = ranges[i].first;
        for (size_t point = lowest; point < ranges[i].end; point++)
            if (curve->value[point] < curve->value[lowest])
                lowest = point;
        ranges[i] = (struct range){lowest, lowest + 1};
    }
    return merge(curve, ranges, count);
}

/* A trough is read a little after it happened, anywhere up to one point's rise too high. A
 * uniform error over r has the variance r²/12, and a change between two troughs has two of them. */
static void add_reading_error(struct curve *troughs, const struct curve *curve,
                              const struct range *ranges)
{
    double rise = 0;
    for (size_t i = 0; i < troughs->count; i++)
        rise += (curve->value[ranges[i].end] - troughs->value[i]) / troughs->count;
    for (size_t i = 0; i < troughs->count; i++)
        for (size_t j = 0; j < i; j++)
            set_variance(troughs, i, j, curve_variance(troughs, i, j) + rise * rise / 6);
}

/* A fall's depth as a share of the way that the curve went, up and down, to make it. */
static double directness(const struct curve *curve, size_t top, size_t bottom)
{
    double way = 0;
    for (size_t i = top; i < bottom; i++)
        way += fabs(curve->value[i + 1] - curve->value[i]);
    return (curve->value[top] - curve->value[bottom]) / way;
}

struct curve curve_troughs(const struct curve *curve, size_t end)
{
    double depth = TOOTH_DEPTH * curve_largest_fall(curve, 0, end), direct = 0;
    struct range ranges[CURVE_POINTS];
    size_t count = 0, top = 0, extreme = 0;
    bool falling = false;
    for (size_t i = 1; i < end && depth > 0; i++) {
        double onward = (curve->value[i] - curve->value[extreme]) * (falling ? -1 : 1);
        if (onward > 0) {
            extreme = i;
        } else if (-onward >= depth || (falling && i + 1 == end && extreme + 1 < i)) {
            if (falling) {
                ranges[count++] = (struct range){extreme, extreme + 1};
                direct += directness(curve, top, extreme);
            }
            falling = !falling;
            top = extreme;
            extreme = i;
        }
    }
    struct curve troughs = merge(curve, ranges, direct >= DIRECT * (double)count ? count : 0);
    add_reading_error(&troughs, curve, ranges);
    return troughs;
}

bool curve_drops(const struct curve *curve, size_t first, size_t end)
{
    double least = curve_largest_fall(curve, first, end) / 2;
    for (size_t i = first; i + 2 < end; i++) {
        double drop = curve->value[i] - curve->value[i + 2];
        if (drop > least && drop > DROP_Z * sqrt(curve_variance(curve, i, i + 2)))
            return true;
    }
    return false;
}

void curve_free(struct curve *curve)
{
    free(curve->variances);
    curve->variances = NULL;
}

double curve_largest_fall(const struct curve *curve, size_t first, size_t end)
{
    double highest = -INFINITY, fall = 0;
    for (size_t i = first; i < end; i++) {
        highest = fmax(highest, curve->value[i]);
        fall = fmax(fall, highest - curve->value[i]);
    }
    return fall;
}

/* V(i, j) = C(i, i) + C(j, j) - 2 C(i, j) for covariances C. In the sum of w(i) w(j) C(i, j), the
 * terms with C(i, i) drop out as the weights add up to 0, which leaves -w(i) w(j) V(i, j) for each
 * pair. */
double curve_contrast_variance(const struct curve *curve, const double *weights)
{
    double variance = 0;
    for (size_t i = 0; i < curve->count; i++)
        for (size_t j = 0; j < i; j++)
            variance -= weights[i] * weights[j] * curve_variance(curve, i, j);
    return fmax(0, variance);
}
