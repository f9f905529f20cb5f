/* A curve x(t) = a + bt + c(t), where c repeats every P seconds, rises by the same bP over any P
 * seconds. So with
 *
 *   mismatch(L) = the variance, over t, of x(t + L) - x(t)
 *
 * the period is a lag at which the mismatch falls far below its mean over all shorter lags. That of
 * a random walk, a step or a cache has no such dip. The mean rise over P then gives b, and
 * c(t) is the mean of x - bt over the times t + kP. */
#include "report/analysis/growth/cycle.h"

#include <math.h>

/* At a period, the mismatch is below this share of its mean so far. */
static const double DIP = 0.35;

/* Two would not do: a single step is the sum of a ramp and two teeth. */
static const double FEWEST_CYCLES = 2.5;

enum { LAGS_PER_POINT = 4 };

/* The points from `first` to `last`, joined by straight lines. */
struct line {
    const struct curve *curve;
    size_t first, last;
};

/* `point` is where to search from, and must be reset when the time goes back. */
static double value_at(struct line line, double time, size_t *point)
{
    const double *times = line.curve->time, *values = line.curve->value;
    while (*point + 1 < line.last && times[*point + 1] <= time)
        ++*point;
    size_t i = *point;
    double width = times[i + 1] - times[i], share = width > 0 ? (time - times[i]) / width : 0;
    return values[i] + share * (values[i + 1] - values[i]);
}

/* The mean and the variance of the rise over `lag` seconds. */
static struct estimate rise_over(struct line line, double lag)
{
    const double *times = line.curve->time;
    double sum = 0, squares = 0, count = 0;
    for (size_t i = line.first, later = i; times[i] + lag <= times[line.last]; i++) {
        double rise = value_at(line, times[i] + lag, &later) - line.curve->value[i];
        sum += rise;
        squares += rise * rise;
        count++;
    }
    return (struct estimate){sum / count, (squares - sum * sum / count) / count};
}

/* The bottom of the first dip, since every multiple of a period has one too; or 0. */
static double period_of(struct line line)
{
    size_t lags = (double)(LAGS_PER_POINT * (line.last - line.first)) / FEWEST_CYCLES;
    double longest = (line.curve->time[line.last] - line.curve->time[line.first]) / FEWEST_CYCLES;
    double sum = 0, lowest = INFINITY, period = 0;
    for (size_t i = 1; i <= lags && longest > 0; i++) {
        double lag = longest * (double)i / (double)lags, mismatch = rise_over(line, lag).variance;
        sum += mismatch;
        bool dips = mismatch < DIP * sum / (double)i;
        if (period > 0 && !dips)
            break;
        if (dips && mismatch < lowest) {
            lowest = mismatch;
            period = lag;
        }
    }
    return period;
}

/* The mean of x - bt over the line's times that lie whole periods from `time`. */
static double cycle_at(struct line line, double period, double slope, double time)
{
    double start = line.curve->time[line.first], end = line.curve->time[line.last], sum = 0;
    double earliest = time - period * floor((time - start) / period);
    size_t count = 1 + (size_t)((end - earliest) / period), point = line.first;
    for (size_t k = 0; k < count; k++) {
        double repeat = earliest + (double)k * period;
        sum += value_at(line, repeat, &point) - slope * (repeat - start);
    }
    return sum / (double)count;
}

bool remove_cycle(struct curve *curve, size_t first, size_t end)
{
    const struct curve original = *curve;
    struct line line = {&original, first, end - 1};
    double period = period_of(line);
    if (period == 0)
        return false;
    double slope = rise_over(line, period).value / period;
    for (size_t i = 0; i < end; i++)
        curve->value[i] -= cycle_at(line, period, slope, curve->time[i]);
    return true;
}
