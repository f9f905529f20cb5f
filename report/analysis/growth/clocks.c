#include "report/analysis/growth/clocks.h"

#include "format/births.h"

#include <math.h>
#include <sys/param.h>

/* In samples, so that one huge block is not much work. */
static double work_of(const struct amount *amount)
{
    return MIN(amount->bytes / AUTO_INTERVAL_LIMIT, amount->objects);
}

struct period period_of_tick(const struct process *process, size_t tick, double offset)
{
    const struct tick *own = &process->ticks.items[tick];
    double taken = 0, given_back = 0, collected = 0;
    for (size_t i = 0; i < own->change_count; i++) {
        const struct change *change = &process->changes.items[own->first_change + i];
        prefetch_changes(change);
        bool allocated = change->kind == CHANGE_ALLOCATED;
        /* A collector's frees come in heaps, long after the work. */
        if (is_collected(change->heap))
            collected += allocated ? work_of(change->amount) : 0;
        else if (allocated)
            taken += work_of(change->amount);
        else
            given_back += work_of(change->amount);
    }
    struct period period = {{offset + own->start, offset + own->end}, 0, 0};
    if (taken + collected <= 0)
        return period;
    /* A tick with one sample has no length, but stands for its place in the grid. */
    double width = ldexp(1e-6, (int)tick_bits_at((uint64_t)(own->end * 1e6)));
    period.busy = fmax(own->end - own->start, fmin(width, own->end - (tick ? own[-1].end : 0)));
    /* A process that only ever takes is at work too: a sample's worth for each busy second. */
    period.work = fmin(taken, given_back) + collected + period.busy;
    return period;
}

double turnover_in(struct period period)
{
    return (period.work - period.busy) * AUTO_INTERVAL_LIMIT;
}

double share_before(struct stretch stretch, double point)
{
    if (point >= stretch.to)
        return 1;
    return point <= stretch.from ? 0 : (point - stretch.from) / (stretch.to - stretch.from);
}

double place_of_time(const struct clocks *clocks, double time)
{
    return share_before(clocks->time, time);
}

struct stretch busy_stretch(const struct clocks *clocks, size_t period)
{
    const struct period *own = &clocks->periods.items[period];
    return own->busy > 0
               ? (struct stretch){fmax(own->time.from, own->time.to - own->busy), own->time.to}
               : own->time;
}

void clocks_close(struct clocks *clocks)
{
    size_t count = clocks->periods.count;
    array_each(period, &clocks->periods) {
        clocks->work += period->work;
        clocks->busy += period->busy;
    }
    struct stretch *by_time = clocks->places[BY_TIME] = xcalloc(count, sizeof *by_time);
    struct stretch *by_work = clocks->places[BY_WORK] = xcalloc(count, sizeof *by_work);
    double done = 0;
    for (size_t i = 0; i < count; i++) {
        const struct period *period = &clocks->periods.items[i];
        by_time[i] = (struct stretch){place_of_time(clocks, period->time.from),
                                      place_of_time(clocks, period->time.to)};
        by_work[i] = by_time[i];
        if (clocks->work > 0)
            by_work[i] =
                (struct stretch){done / clocks->work, (done + period->work) / clocks->work};
        done += period->work;
    }
}

void clocks_free(struct clocks *clocks)
{
    array_free(&clocks->periods);
    for (enum clock clock = 0; clock < CLOCK_COUNT; clock++)
        free(clocks->places[clock]);
}

size_t period_at(const struct clocks *clocks, enum clock clock, double place)
{
    size_t low = 0, high = clocks->periods.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (clocks->places[clock][middle].to <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double place_on_clock(const struct clocks *clocks, enum clock clock, double time)
{
    size_t index = period_at(clocks, BY_TIME, place_of_time(clocks, time));
    if (clock == BY_TIME || index == clocks->periods.count)
        return place_of_time(clocks, time);
    struct stretch place = clocks->places[clock][index];
    return place.from +
           share_before(clocks->periods.items[index].time, time) * (place.to - place.from);
}

double time_of_place(const struct clocks *clocks, enum clock clock, double place)
{
    size_t index = period_at(clocks, clock, place);
    struct stretch time = clocks->time;
    if (clock == BY_TIME || index == clocks->periods.count)
        return time.from + place * (time.to - time.from);
    time = clocks->periods.items[index].time;
    return time.from + share_before(clocks->places[clock][index], place) * (time.to - time.from);
}

struct period period_between(const struct clocks *clocks, struct stretch time)
{
    struct period sum = {time, 0, 0};
    size_t first = period_at(clocks, BY_TIME, place_of_time(clocks, time.from));
    for (size_t i = first; i < clocks->periods.count; i++) {
        const struct period *period = &clocks->periods.items[i];
        if (period->time.from > time.to)
            break;
        double share = share_before(period->time, time.to) - share_before(period->time, time.from);
        sum.work += share * period->work;
        sum.busy += share * period->busy;
    }
    return sum;
}
