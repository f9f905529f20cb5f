#include "report/analysis/growth/ledger.h"

#include <math.h>

struct ledger ledger_new(const struct clocks *clocks)
{
    return (struct ledger){.clocks = clocks,
                           .survivors = xcalloc(clocks->periods.count, sizeof(struct estimate))};
}

struct ledger ledger_of_floor(const struct clocks *clocks, const struct estimate *levels)
{
    struct ledger ledger = ledger_new(clocks);
    ledger.is_floor = true;
    ARRAY(uint32_t) layers = {0}; /* the periods that have something left, the latest on top */
    double highest = 0;
    for (uint32_t period = 0; period < clocks->periods.count; period++) {
        double rise = levels[period].value - (period ? levels[period - 1].value : 0);
        bool warms_up = clocks->places[BY_TIME][period].to < WARM_UP || period == 0;
        highest = warms_up ? levels[period].value : fmax(highest, levels[period].value);
        ledger.deepest_fall = fmax(ledger.deepest_fall, highest - levels[period].value);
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
