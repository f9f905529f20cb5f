#include "report/analysis/growth/doubling.h"

#include <math.h>

/* Containers grow by a factor of 1.25 to 4. */
static const double LEAST_FACTOR = 1.25, MOST_FACTOR = 4;

/* After a doubling, the next pause is twice the last. This many times is overdue. */
static const double OVERDUE = 2.5;

enum { STEPS = 3 };

/* The period of the step that the one in `period` followed, or NONE. */
static uint32_t step_before(const struct ledger *ledger, uint32_t period)
{
    double size = ledger->survivors[period].value;
    for (uint32_t i = period; i-- > 0;)
        if (ledger->survivors[i].value * MOST_FACTOR >= size)
            return ledger->survivors[i].value * LEAST_FACTOR <= size ? i : NONE;
    return NONE;
}

struct growth growth_by_doubling(const struct window *window, const struct criteria *criteria)
{
    const struct ledger *ledger = window->ledger;
    const struct clocks *clocks = ledger->clocks;
    const struct stretch *places = clocks->places[window->clock];
    uint32_t last = period_at(clocks, window->clock, WARM_UP);
    for (uint32_t i = last; i < clocks->periods.count; i++)
        last = ledger->survivors[i].value > ledger->survivors[last].value ? i : last;
    if (last == clocks->periods.count)
        return (struct growth){0};

    struct growth growth = {COURSE_LEAKING, .until = clocks->periods.items[last].time.to,
                            .z = deviations(ledger->survivors[last]), .doubles = true};
    double slowest = INFINITY, fastest = 0, pause = 0;
    for (uint32_t i = 0, step = last, earlier; i < STEPS; i++, step = earlier) {
        earlier = step_before(ledger, step);
        if (earlier == NONE)
            return (struct growth){0};
        pause = places[step].to - places[earlier].to;
        if (pause <= 0 || (step == last && 1 - places[last].to > OVERDUE * pause))
            return (struct growth){0};
        slowest = fmin(slowest, ledger->survivors[step].value / pause);
        fastest = fmax(fastest, ledger->survivors[step].value / pause);
        estimate_add(&growth.amount, ledger->survivors[step]);
        growth.since = clocks->periods.items[earlier].time.to;
    }
    double outlived = 0;
    array_each(death, &ledger->deaths)
        outlived += window_age_at(window, death) > pause ? death->amount.value : 0;
    bool keeps_pace = slowest >= FADING * fastest && growth.amount.value > ODDS * outlived;
    return keeps_pace && growth.z >= criteria->z ? growth : (struct growth){0};
}
