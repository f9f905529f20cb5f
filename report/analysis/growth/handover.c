#include "report/analysis/growth/handover.h"

#include "report/analysis/growth/partition.h"

#include <math.h>

/* Odd, for a median, and enough that one fall cannot move it. */
enum { STAGES = 9 };

struct fall {
    struct stretch time; /* with the stages on either side, in which the copy may be made */
    double bytes;
    double gain; /* past the warm-up, had it not fallen */
};

static int by_size(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static double time_of_stage(const struct run *run, enum clock clock, int stage)
{
    return time_of_place(&run->clocks, clock, fmin(1, WARM_UP + (1 - WARM_UP) * stage / STAGES));
}

/* Has no bytes unless the site gains in most stages, and loses more than noise in one. */
static struct fall fall_amid_growth(const struct search *search, struct site site, enum clock clock)
{
    const struct run *run = search->run;
    struct estimate levels[STAGES + 1];
    for (int i = 0; i <= STAGES; i++)
        levels[i] = site_live_at(run, site, time_of_stage(run, clock, i));
    double gains[STAGES];
    int worst = 0;
    for (int i = 0; i < STAGES; i++) {
        gains[i] = levels[i + 1].value - levels[i].value;
        worst = gains[i] < gains[worst] ? i : worst;
    }
    qsort(gains, STAGES, sizeof *gains, by_size);
    double usual = gains[STAGES / 2];
    double noise = sqrt(levels[worst].variance + levels[worst + 1].variance);
    if (-gains[0] <= search->criteria.z * noise ||
        usual * STAGES < (1 - WARM_UP) * smallest_leak(&search->criteria, run->interval))
        return (struct fall){0};
    struct stretch time = {time_of_stage(run, clock, worst - 1),
                           time_of_stage(run, clock, worst + 2)};
    return (struct fall){time, usual - gains[0], usual * STAGES};
}

static bool is_about(double bytes, double other)
{
    return bytes > other / 2 && bytes < 2 * other;
}

struct site with_heirs(const struct search *search, struct site grower, struct site functions,
                       const struct bundle **room)
{
    struct fall fall = fall_amid_growth(search, grower, BY_TIME);
    if (fall.bytes == 0)
        fall = fall_amid_growth(search, grower, BY_WORK);
    struct site joint = {room, 0};
    double inherited = 0;
    for (struct site other; fall.bytes > 0 && take_part(search, &functions, 0, &other);) {
        if (other.bundles[0] == grower.bundles[0]) {
            site_append(&joint, other);
            continue;
        }
        double gain = site_growth(search->run, other, fall.time.from, fall.time.to);
        if (gain >= LEAST_MEMBER_SHARE * fall.bytes) {
            site_append(&joint, other);
            inherited += gain;
        }
    }
    struct stretch late = later_part(search->run->clocks.time);
    return is_about(inherited, fall.bytes) &&
                   is_about(site_growth(search->run, joint, late.from, late.to), fall.gain)
               ? joint
               : (struct site){0};
}
