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

static bool stands_out(struct estimate rise, const struct criteria *criteria)
{
    return deviations(rise) >= criteria->z && rise.value >= criteria->least_growth;
}

/* The rise of a site whose blocks wait longer in each third than in the last; else nothing. */
static struct estimate rise_with_wait(const struct queue *queue, struct stretch whole)
{
    struct occupancy thirds[THIRDS];
    for (int i = 0; i < THIRDS; i++)
        thirds[i] = occupancy_in(queue, third_of(whole, i));
    /* Each third's wait must be longer than the last by more than a birth's cohort can be. */
    double longer = 1 + 1.0 / (1 << COHORT_AGE_BITS);
    double last = queue->levels[queue->run->clocks.periods.count - 1].value;
    if (!(thirds[1].stay > longer * thirds[0].stay && thirds[2].stay > longer * thirds[1].stay) ||
        thirds[2].level.value <= thirds[1].level.value || last < thirds[1].level.value)
        return (struct estimate){0};
    return (struct estimate){thirds[2].level.value - thirds[0].level.value,
                             thirds[2].level.variance + thirds[0].level.variance};
}

/* When the oldest tenth of what was live at a time had been born. A few may stay for good. */
static double head_birth(const struct queue *queue, double time)
{
    const struct clocks *clocks = &queue->run->clocks;
    size_t now = period_of(clocks, time), born = 0;
    double *live = xcalloc(now + 1, sizeof *live), left = queue->levels[now].value / 10;
    array_each(death, &queue->births->deaths) {
        if (death->born <= now && death->died > now)
            live[death->born] += death->amount.value;
    }
    while (born < now && (left -= live[born] + queue->births->survivors[born].value) >= 0)
        born++;
    free(live);
    return fmin(time, clocks->periods.items[born].time.to);
}

struct departures {
    struct estimate bytes;
    double wait; /* their mean; NAN if there are none */
};

static struct departures departures_in(const struct queue *queue, struct stretch time)
{
    const struct period *periods = queue->run->clocks.periods.items;
    struct departures sum = {0};
    array_each(death, &queue->births->deaths) {
        double died = periods[death->died].time.to;
        if (died > time.from && died <= time.to) {
            estimate_add(&sum.bytes, death->amount);
            sum.wait += death->amount.value * (died - periods[death->born].time.to);
        }
    }
    sum.wait = sum.bytes.value > 0 ? sum.wait / sum.bytes.value : NAN;
    return sum;
}

/* A consumer that is never idle frees as much in one stretch as in another. A cache frees more as
 * it fills, and what expires follows the traffic. */
static bool leaves_at_one_pace(const struct queue *queue, struct stretch time)
{
    enum { PARTS = 7 };
    const double unevenness = 0.1, deviations_allowed = 2.5;
    struct estimate all = departures_in(queue, time).bytes;
    double mean = all.value / PARTS, noise = sqrt(all.variance / PARTS);
    double length = (time.to - time.from) / PARTS;
    bool is_even = mean > Z_95 * noise;
    for (int i = 0; is_even && i < PARTS; i++) {
        struct stretch part = {time.from + i * length, time.from + (i + 1) * length};
        is_even = fabs(departures_in(queue, part).bytes.value - mean) <=
                  unevenness * mean + deviations_allowed * noise;
    }
    return is_even;
}

/* Whether the oldest blocks are the ones that leave, and yet the oldest that remain get older in
 * every third, until they have waited for much of the run. */
static bool head_falls_behind(const struct queue *queue, struct stretch whole)
{
    const double blur = 0.15; /* of an age: about half the widest cohort */
    double age = whole.from - head_birth(queue, whole.from);
    for (int i = 0; i < THIRDS; i++) {
        struct stretch third = third_of(whole, i);
        double later = third.to - head_birth(queue, third.to);
        if (later < age || later - age > (1 - blur) * (third.to - third.from) ||
            !(departures_in(queue, third).wait > (1 - blur) * (age + later) / 2))
            return false;
        age = later;
    }
    return age > WARM_UP * (whole.to - whole.from);
}

struct growth growth_of_backlog(const struct queue *queue, const struct criteria *criteria)
{
    const struct clocks *clocks = &queue->run->clocks;
    struct stretch whole =
        past_warm_up(&(struct growth){.since = clocks->time.from, .until = clocks->time.to});
    struct stretch served = {(clocks->time.from + whole.from) / 2, whole.to};
    struct estimate first = queue->levels[period_of(clocks, served.from)];
    struct estimate last = queue->levels[clocks->periods.count - 1];
    struct estimate rise = {last.value - first.value, last.variance + first.variance};
    bool is_line = stands_out(rise, criteria) && served.to - served.from >= SHORTEST_GROWTH &&
                   leaves_at_one_pace(queue, served) && head_falls_behind(queue, whole);
    struct estimate late_rise = rise_with_wait(queue, whole);
    if (!is_line && !stands_out(late_rise, criteria))
        return (struct growth){0};
    struct growth growth = {COURSE_LEAKING, .since = is_line ? served.from : whole.from,
                            .until = whole.to, .amount = is_line ? rise : late_rise};
    growth.z = deviations(growth.amount);
    if (is_line && stands_out(late_rise, criteria))
        return growth;
    return undecided(growth, "Its blocks wait ever longer to be freed, as in a queue that falls "
                             "behind, but it does not rise steadily. A longer run would tell.");
}
