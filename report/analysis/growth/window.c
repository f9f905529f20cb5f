#include "report/analysis/growth/window.h"

#include <math.h>

static size_t period_count(const struct window *window)
{
    return window->ledger->clocks->periods.count;
}

static void sum_up(const struct window *window, struct estimate *sums)
{
    for (size_t i = 0; i < period_count(window); i++)
        estimate_add(&sums[i + 1], sums[i]);
}

static struct estimate sum_before(const struct window *window, const struct estimate *sums,
                                  double place)
{
    const struct clocks *clocks = window->ledger->clocks;
    size_t index = period_at(clocks, window->clock, place);
    struct estimate sum = sums[index];
    if (index == period_count(window))
        return sum;
    double share = share_before(clocks->places[window->clock][index], place);
    return (struct estimate){sum.value + share * (sums[index + 1].value - sum.value),
                             sum.variance + share * (sums[index + 1].variance - sum.variance)};
}

static struct estimate sum_between(const struct window *window, const struct estimate *sums,
                                   double from, double to)
{
    struct estimate before = sum_before(window, sums, from), after = sum_before(window, sums, to);
    return (struct estimate){after.value - before.value, fmax(0, after.variance - before.variance)};
}

/* None, and then in steps of sqrt(2) up to one beyond half the longest window. */
static double horizon_numbered(int number)
{
    return number == 0 ? 0 : (1 - WARM_UP) / 2 * exp2((number + 2 - HORIZONS) / 2.0);
}

double window_age_at(const struct window *window, const struct death *death)
{
    const struct stretch *places = window->ledger->clocks->places[window->clock];
    struct stretch born = places[death->born], died = places[death->died];
    /* A floor is out of sight for all of both periods. Blocks lie anywhere in theirs. */
    return window->ledger->is_floor ? died.to - born.from
                                    : (died.from + died.to - born.from - born.to) / 2;
}

struct window window_open(const struct ledger *ledger, enum clock clock)
{
    size_t count = ledger->clocks->periods.count;
    struct window window = {.ledger = ledger,
                            .clock = clock,
                            .survivors = xcalloc(count + 1, sizeof(struct estimate)),
                            .old_deaths = xcalloc(count + 1, sizeof(struct estimate))};
    memcpy(window.survivors + 1, ledger->survivors, count * sizeof(struct estimate));
    sum_up(&window, window.survivors);
    double horizons[HORIZONS];
    for (int i = 0; i < HORIZONS; i++)
        horizons[i] = horizon_numbered(i);
    array_each(death, &ledger->deaths) {
        double age = window_age_at(&window, death);
        for (int i = 0; i < HORIZONS && age > horizons[i]; i++)
            window.outlived[i] += death->amount.value;
    }
    return window;
}

void window_close(struct window *window)
{
    free(window->survivors);
    free(window->old_deaths);
}

struct estimate window_survivors(const struct window *window, double from, double to)
{
    return sum_between(window, window->survivors, from, to);
}

struct estimate window_gain(const struct window *window, double from, double to)
{
    struct estimate born = window_survivors(window, from, to);
    struct estimate died =
        sum_between(window, window->old_deaths, from + window->horizon, to + window->horizon);
    return (struct estimate){born.value - died.value, born.variance + died.variance};
}

/* Empties the fullest half of a third, and returns what it held. */
static double take_burst(double *slices)
{
    enum { WIDTH = SLICES_PER_THIRD / 2 };
    double most = 0, *fullest = slices;
    for (double *first = slices; first + WIDTH <= slices + SLICES; first++) {
        double sum = 0;
        for (int i = 0; i < WIDTH; i++)
            sum += first[i];
        fullest = sum > most ? first : fullest;
        most = fmax(most, sum);
    }
    memset(fullest, 0, WIDTH * sizeof *fullest);
    return most;
}

double window_spread_survivors(const struct window *window)
{
    double slices[SLICES], width = (window->to - window->from) / SLICES, rest = 0;
    for (int i = 0; i < SLICES; i++) {
        double from = window->from + i * width;
        rest += slices[i] = window_survivors(window, from, from + width).value;
    }
    double largest = take_burst(slices), second = take_burst(slices);
    rest -= largest + second;
    return rest + fmin(largest, 2 * rest) + fmin(second, 2 * rest);
}

static void count_old_deaths(struct window *window)
{
    memset(window->old_deaths, 0, (period_count(window) + 1) * sizeof *window->old_deaths);
    array_each(death, &window->ledger->deaths)
        if (window_age_at(window, death) > window->horizon)
            estimate_add(&window->old_deaths[death->died + 1], death->amount);
    sum_up(window, window->old_deaths);
}

bool window_place(struct window *window, double share, double odds)
{
    /* A floor is known only at its troughs, a horizon apart, and a few of them often rise in a row
     * by chance. The shorter windows are many tries, so each needs more of them. */
    bool is_late_floor = window->ledger->is_floor && share < 1 - WARM_UP;
    double longest = share / (is_late_floor ? 4 : 2), best = 0;
    for (int i = 0; i < HORIZONS && horizon_numbered(i) <= longest; i++) {
        struct window tried = *window;
        tried.horizon = horizon_numbered(i);
        tried.to = 1 - tried.horizon;
        tried.from = tried.to * (1 - share);
        double against = odds * window->outlived[i];
        /* A longer horizon must be earned by fewer deaths. */
        if ((best > 0 && window->outlived[i] == window->outlived[i - 1]) ||
            window_survivors(window, tried.from, tried.to).value - against <= best)
            continue;
        double margin = window_spread_survivors(&tried) - against;
        if (margin > best) {
            best = margin;
            *window = tried;
        }
    }
    if (best > 0)
        count_old_deaths(window);
    return best > 0;
}

bool window_place_past_deaths(struct window *window)
{
    int number = 0;
    while (number < HORIZONS && window->outlived[number] > 0)
        number++;
    if (number == HORIZONS || horizon_numbered(number) < WARM_UP)
        return false;
    window->horizon = horizon_numbered(number);
    window->to = 1 - window->horizon;
    window->from = window->to * WARM_UP;
    count_old_deaths(window);
    return true;
}

double window_wander(const struct window *window)
{
    const struct ledger *ledger = window->ledger;
    if (!ledger->wander)
        return 0;
    size_t first = period_at(ledger->clocks, window->clock, window->from);
    size_t last = period_at(ledger->clocks, window->clock, window->from + window->horizon);
    /* That of a trough, once for each end. */
    double least = INFINITY;
    for (size_t i = first - (first > 0); i <= last && i < period_count(window); i++)
        least = fmin(least, ledger->wander[i]);
    return 2 * fmax(least, 0);
}
