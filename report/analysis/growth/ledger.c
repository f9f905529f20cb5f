#include "report/analysis/growth/ledger.h"

#include <math.h>

struct ledger ledger_new(const struct clocks *clocks)
{
    return (struct ledger){.clocks = clocks,
                           .survivors = xcalloc(clocks->periods.count, sizeof(struct estimate))};
}

static int by_size(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* A trough is seen only at the end of a period, so it is off by a usual period's change. That can
 * be no great part of the curve's deepest fall. */
static double trough_error(const struct clocks *clocks, const struct estimate *levels)
{
    ARRAY(double) changes = {0};
    double highest = -INFINITY, deepest_fall = 0;
    for (size_t i = period_at(clocks, BY_TIME, WARM_UP); i < clocks->periods.count; i++) {
        highest = fmax(highest, levels[i].value);
        deepest_fall = fmax(deepest_fall, highest - levels[i].value);
        array_push(&changes, i > 0 ? fabs(levels[i].value - levels[i - 1].value) : 0);
    }
    array_sort(&changes, by_size);
    double usual = changes.count > 0 ? changes.items[changes.count / 2] : 0;
    array_free(&changes);
    return fmin(Z_95 * usual, deepest_fall / 4);
}

struct ledger ledger_of_floor(const struct clocks *clocks, const struct estimate *levels)
{
    struct ledger ledger = ledger_new(clocks);
    ledger.is_floor = true;
    ARRAY(uint32_t) layers = {0}; /* the periods that have something left, the latest on top */
    ledger.trough_error = trough_error(clocks, levels);
    for (uint32_t period = 0; period < clocks->periods.count; period++) {
        double rise = levels[period].value - (period ? levels[period - 1].value : 0);
        if (rise > 0) {
            ledger.survivors[period] = part_of(levels[period], rise);
            array_push(&layers, period);
        }
        while (rise < 0 && layers.count > 0) {
            uint32_t born = *array_last(&layers);
            struct estimate *top = &ledger.survivors[born];
            double taken = fmin(top->value, -rise);
            array_push(&ledger.deaths, (struct death){born, period, part_of(*top, taken)});
            *top = part_of(*top, top->value - taken);
            layers.count -= top->value <= 0;
            rise += taken;
        }
    }
    array_free(&layers);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->survivors);
    array_free(&ledger->deaths);
}
