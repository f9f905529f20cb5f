#include "report/analysis/growth/queue.h"

#include "format/births.h"
#include "report/analysis/growth/window.h"

#include <math.h>

/* Of an age: about half the widest cohort. */
static const double AGE_BLUR = 0.15;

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

/* What the rest of the process allocates a second, with a tenth of the site's own in case that is
 * all. */
static double traffic_in(const struct queue *queue, struct stretch time)
{
    double all = 0;
    for (uint32_t step = 0; step < queue->run->times.count; step++)
        all += lies_in(queue->run, step, time) ? queue->run->totals[step].allocated : 0;
    return (all - 0.9 * own_flow(queue, time).allocated) / (time.to - time.from);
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

static struct estimate rise_between(struct estimate from, struct estimate to)
{
    return (struct estimate){to.value - from.value, to.variance + from.variance};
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
    return rise_between(thirds[0].level, thirds[2].level);
}

/* The age that the oldest `share` of what was live at a time had reached. */
static double age_of_oldest(const struct queue *queue, double share, double time)
{
    const struct clocks *clocks = &queue->run->clocks;
    size_t now = period_of(clocks, time), born = 0;
    double *live = xcalloc(now + 1, sizeof *live), left = share * queue->levels[now].value;
    array_each(death, &queue->births->deaths) {
        if (death->born <= now && death->died > now)
            live[death->born] += death->amount.value;
    }
    while (born < now && (left -= live[born] + queue->births->survivors[born].value) >= 0)
        born++;
    free(live);
    return fmax(0, time - clocks->periods.items[born].time.to);
}

struct departures {
    struct estimate bytes;
    double wait;           /* their mean; NAN if there are none */
    struct estimate level; /* of the site just before they left, likewise */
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
            struct estimate level = queue->levels[death->died - (death->died > 0)];
            sum.level.value += death->amount.value * level.value;
            sum.level.variance += death->amount.value * level.variance;
        }
    }
    double bytes = sum.bytes.value > 0 ? sum.bytes.value : NAN;
    return (struct departures){
        sum.bytes, sum.wait / bytes, {sum.level.value / bytes, sum.level.variance / bytes}};
}

/* Whether the blocks that leave are as old as the oldest `share` of those that stay. */
static bool oldest_leave(const struct queue *queue, double share, struct stretch time)
{
    double age =
        (age_of_oldest(queue, share, time.from) + age_of_oldest(queue, share, time.to)) / 2;
    return departures_in(queue, time).wait > (1 - AGE_BLUR) * age;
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

/* Whether blocks leave in turn, and yet the oldest that remain get older in every third, until they
 * have waited for much of the run. */
static bool head_falls_behind(const struct queue *queue, struct stretch whole)
{
    const double head = 0.1; /* a few may stay for good */
    double age = age_of_oldest(queue, head, whole.from);
    for (int i = 0; i < THIRDS; i++) {
        struct stretch third = third_of(whole, i);
        double later = age_of_oldest(queue, head, third.to);
        if (later < age || later - age > (1 - AGE_BLUR) * (third.to - third.from) ||
            !oldest_leave(queue, head, third))
            return false;
        age = later;
    }
    return age > WARM_UP * (whole.to - whole.from);
}

static double lowest_since(const struct queue *queue, double time)
{
    const struct clocks *clocks = &queue->run->clocks;
    double lowest = INFINITY;
    for (size_t i = period_of(clocks, time); i < clocks->periods.count; i++)
        lowest = fmin(lowest, queue->levels[i].value);
    return lowest;
}

/* A cache frees nothing until it is full, and a queue that keeps up empties now and then. So either
 * comes back to the level at which its first blocks left, as far as the traffic allows. */
static struct growth growth_not_worked_off(const struct queue *queue,
                                           const struct criteria *criteria)
{
    struct stretch whole = queue->run->clocks.time;
    struct stretch first = later_part(third_of(whole, 0)), last = third_of(whole, THIRDS - 1);
    struct estimate early = departures_in(queue, first).level;
    struct estimate late = occupancy_in(queue, last).level;
    double traffic = fmax(1, traffic_in(queue, last) / traffic_in(queue, first));
    struct estimate allowed = {traffic * early.value, traffic * traffic * early.variance};
    struct estimate excess = rise_between(allowed, late);
    if (!stands_out(excess, &(struct criteria){Z_99, criteria->least_growth}) ||
        lowest_since(queue, last.from) <= allowed.value || !oldest_leave(queue, 0.5, last))
        return (struct growth){0};
    return undecided((struct growth){.since = (first.from + first.to) / 2,
                                     .until = whole.to,
                                     .amount = rise_between(early, late),
                                     .z = deviations(excess)},
                     "Its blocks come and go, as in a queue, but it has not got back down to its "
                     "early level. A longer run would tell if it catches up.");
}

struct growth growth_of_backlog(const struct queue *queue, const struct criteria *criteria)
{
    const struct clocks *clocks = &queue->run->clocks;
    struct stretch whole = later_part(clocks->time);
    struct stretch served = {(clocks->time.from + whole.from) / 2, whole.to};
    struct estimate rise = rise_between(queue->levels[period_of(clocks, served.from)],
                                        queue->levels[clocks->periods.count - 1]);
    bool is_line = stands_out(rise, criteria) && served.to - served.from >= SHORTEST_GROWTH &&
                   leaves_at_one_pace(queue, served) && head_falls_behind(queue, whole);
    struct estimate late_rise = rise_with_wait(queue, whole);
    if (!is_line && !stands_out(late_rise, criteria))
        return growth_not_worked_off(queue, criteria);
    struct growth growth = {COURSE_LEAKING, .since = is_line ? served.from : whole.from,
                            .until = whole.to, .amount = is_line ? rise : late_rise};
    growth.z = deviations(growth.amount);
    if (is_line && stands_out(late_rise, criteria))
        return growth;
    return undecided(growth, "Its blocks wait ever longer to be freed, as in a queue that falls "
                             "behind, but it does not rise steadily. A longer run would tell.");
}
