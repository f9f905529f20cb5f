#include "report/analysis/growth/pace.h"

#include <math.h>

struct stretch growth_times(const struct window *window, double place)
{
    const struct clocks *clocks = window->ledger->clocks;
    const struct estimate *survivors = window->ledger->survivors;
    struct stretch time = {time_of_place(clocks, window->clock, place), clocks->time.to};
    size_t first = period_at(clocks, window->clock, place), last = clocks->periods.count - 1;
    while (first < last && survivors[first].value <= 0)
        first++;
    while (last > first && survivors[last].value <= 0)
        last--;
    if (first > last)
        return time;
    const struct stretch *work = clocks->places[BY_WORK];
    bool idle_before = window->clock == BY_WORK;
    bool idle_after =
        window->clock == BY_WORK || 1 - work[last].to < (1 - clocks->places[BY_TIME][last].to) / 2;
    return (struct stretch){idle_before ? fmax(time.from, busy_stretch(clocks, first).from)
                                        : time.from,
                            idle_after ? clocks->periods.items[last].time.to : time.to};
}

static double slice_width(const struct window *window)
{
    return (window->to - window->from) / SLICES;
}

/* Slices are counted backwards from the window's end, and on past its start. */
static struct estimate slice_gain(const struct window *window, int number)
{
    double to = window->to - number * slice_width(window);
    return window_gain(window, to - slice_width(window), to);
}

/* Whether a slice holds a load, or the edge of one. */
static bool is_load(const struct window *window, int number, double most)
{
    for (int near = number - (number > 0); near <= number + 1; near++)
        if (slice_gain(window, near).value > most)
            return true;
    return false;
}

/* A load counts as the usual `pace`. */
static struct estimate sum_slices(const struct window *window, int first, int end, double most,
                                  double pace)
{
    struct estimate sum = {0};
    for (int i = first; i < end; i++)
        estimate_add(&sum,
                     is_load(window, i, most) ? (struct estimate){pace, 0} : slice_gain(window, i));
    return sum;
}

/* It began where the gains, summed backwards, most exceed half its pace: Page's CUSUM. */
static int slices_of_growth(const struct window *window, double most, double pace)
{
    double excess = 0, best = -INFINITY;
    int count = 1, i = 0;
    for (; (i + 0.5) * slice_width(window) < window->to; i++) {
        excess += sum_slices(window, i, i + 1, most, pace).value - pace / 2;
        count = excess > best ? i + 1 : count;
        best = fmax(best, excess);
    }
    /* A few samples that are missing by chance are no reason to say that it began late. */
    enum { FEW_SAMPLES = 3 };
    struct estimate all = window_survivors(window, window->from, window->to);
    return best - excess > FEW_SAMPLES * all.variance / all.value ? count : i;
}

void measure_growth(const struct window *window, double most, struct growth *growth)
{
    int plain = 0;
    for (int i = 0; i < SLICES; i++)
        plain += !is_load(window, i, most);
    double pace = sum_slices(window, 0, SLICES, most, 0).value / (plain ? plain : 1);
    int count = slices_of_growth(window, most, pace), inside = count < SLICES ? count : SLICES;

    struct estimate sum = sum_slices(window, 0, inside, most, pace);
    struct estimate early = sum_slices(window, inside, count, most, pace);
    /* Before the window, what is clearly above the pace is the warm-up's. */
    double expected = sum.value / inside * (count - inside);
    estimate_add(&sum, early.value > expected + Z_95 * sqrt(early.variance)
                           ? part_of(early, expected)
                           : early);

    /* What is younger than the horizon is taken to leak as the rest did. */
    double length = count * slice_width(window), scale = 1 + window->horizon / length;
    growth->amount = (struct estimate){scale * sum.value,
                                       scale * scale * (sum.variance + window_wander(window))};
    struct stretch time = growth_times(window, fmax(0, window->to - length));
    growth->since = time.from;
    growth->until = time.to;
}
