#include "report/analysis/growth/queue.h"

#include "format/births.h"
#include "report/analysis/growth/window.h"

#include <math.h>

/* The means of a stretch. */
struct occupancy {
    struct estimate level;
    double stay; /* of the blocks that were freed; NAN if none was */
};

static struct stretch third_of(struct stretch whole, int number)
{
    double length = (whole.to - whole.from) / THIRDS;
    return (struct stretch){whole.from + number * length, whole.from + (number + 1) * length};
}

static size_t period_of(const struct clocks *clocks, double time)
{
    size_t period = period_at(clocks, BY_TIME, place_of_time(clocks, time));
    return period - (period == clocks->periods.count);
}

static struct occupancy occupancy_in(const struct queue *queue, struct stretch time)
{
    const struct clocks *clocks = &queue->run->clocks;
    const struct period *periods = clocks->periods.items;
    struct occupancy mean = {0};
    for (int i = 0; i < SLICES_PER_THIRD; i++) {
        size_t period =
            period_of(clocks, time.from + (time.to - time.from) * (i + 0.5) / SLICES_PER_THIRD);
        mean.level.value += queue->levels[period].value / SLICES_PER_THIRD;
        mean.level.variance += queue->levels[period].variance / SLICES_PER_THIRD;
    }
    /* Weighted by the room that each block took up, so that temporaries count for nothing. */
    double room = 0;
    array_each(death, &queue->births->deaths) {
        double died = periods[death->died].time.to, stay = died - periods[death->born].time.from;
        if (died > time.from && died <= time.to) {
            room += death->amount.value * stay;
            mean.stay += death->amount.value * stay * stay;
        }
    }
    mean.stay = room > 0 ? mean.stay / room : NAN;
    return mean;
}

static bool lies_in(const struct run *run, uint32_t step, struct stretch time)
{
    return run->times.items[step] > time.from && run->times.items[step] <= time.to;
}

static struct flow own_flow(const struct queue *queue, struct stretch time)
{
    struct flow sum = {0};
    for (size_t i = 0; i < queue->site.count; i++) {
        array_each(flow, &queue->site.bundles[i]->flows) {
            if (lies_in(queue->run, flow->step, time)) {
                sum.allocated += flow->allocated;
                sum.resized += flow->resized;
            }
        }
    }
    return sum;
}

/* What the rest of the process allocates, with a tenth of the site's own in case that is all. */
static double traffic_in(const struct queue *queue, struct stretch time)
{
    double all = 0;
    for (uint32_t step = 0; step < queue->run->times.count; step++)
        all += lies_in(queue->run, step, time) ? queue->run->totals[step].allocated : 0;
    return all - 0.9 * own_flow(queue, time).allocated;
}

bool follows_traffic(const struct queue *queue, const struct growth *growth)
{
    struct stretch whole = past_warm_up(growth);
    struct stretch first = third_of(whole, 0), last = third_of(whole, THIRDS - 1);
    struct occupancy early = occupancy_in(queue, first), late = occupancy_in(queue, last);
    /* What is copied into a larger block has not left. */
    if (growth->doubles || own_flow(queue, whole).resized > late.level.value - early.level.value)
        return false;
    double traffic = traffic_in(queue, last) / traffic_in(queue, first);
    /* Births are no sharper than this. */
    double blur = 2 * ldexp(whole.to - queue->run->start, -TICK_SHARE_BITS);
    return late.stay < last.to - last.from && traffic > (late.stay + blur) / (early.stay + blur) &&
           traffic * traffic > late.level.value / early.level.value;
}

struct growth growth_of_backlog(const struct queue *queue, const struct criteria *criteria)
{
    const struct clocks *clocks = &queue->run->clocks;
    struct stretch whole =
        past_warm_up(&(struct growth){.since = clocks->time.from, .until = clocks->time.to});
    struct occupancy thirds[THIRDS];
    for (int i = 0; i < THIRDS; i++)
        thirds[i] = occupancy_in(queue, third_of(whole, i));
    /* Each third's wait must be longer than the last by more than a birth's cohort can be. */
    double longer = 1 + 1.0 / (1 << COHORT_AGE_BITS);
    if (!(thirds[1].stay > longer * thirds[0].stay && thirds[2].stay > longer * thirds[1].stay))
        return (struct growth){0};
    struct estimate rise = {thirds[2].level.value - thirds[0].level.value,
                            thirds[2].level.variance + thirds[0].level.variance};
    double last = queue->levels[clocks->periods.count - 1].value;
    if (deviations(rise) < criteria->z || rise.value < criteria->least_growth ||
        thirds[2].level.value <= thirds[1].level.value || last < thirds[1].level.value)
        return (struct growth){0};
    return (struct growth){COURSE_UNDECIDED,
                           "Its blocks wait ever longer to be freed, as in a queue that falls "
                           "behind, but it does not rise steadily. A longer run would tell.",
                           whole.from,
                           whole.to,
                           rise,
                           .z = deviations(rise)};
}
