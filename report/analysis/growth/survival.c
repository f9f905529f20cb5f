#include "report/analysis/growth/survival.h"

#include "report/analysis/growth/doubling.h"
#include "report/analysis/growth/pace.h"
#include "report/analysis/statistics.h"

#include <math.h>
#include <sys/param.h>

/* Growth is a habit, and not one load, once it has lasted this share of the run, or else
 * LASTING_SECONDS and the second share. */
static const double LASTING_SHARE = 0.2, LEAST_LASTING_SHARE = 0.05;

/* Each window is a third shorter than the last, so any late leak fills all the thirds of one. */
static const double NEXT_WINDOW = 1 - 1.0 / THIRDS, SHORTEST_WINDOW = 1e-4;

/* A third with less than this share of the middle one holds only strays. */
static const double STRAY_SHARE = 0.2;

struct third {
    struct estimate gain;
    double scatter; /* its variance, with the unevenness of bursts and steps */
};

static struct third third_numbered(const struct window *window, int number)
{
    double width = (window->to - window->from) / SLICES, last = 0;
    double from = window->from + number * SLICES_PER_THIRD * width;
    struct third third = {0};
    for (int i = 0; i < SLICES_PER_THIRD; i++) {
        struct estimate slice = window_gain(window, from + i * width, from + (i + 1) * width);
        estimate_add(&third.gain, slice);
        /* Von Neumann's estimate, which a smooth trend hardly raises. */
        third.scatter += i > 0 ? pow(slice.value - last, 2) / 2 : 0;
        last = slice.value;
    }
    third.scatter = fmax(third.scatter, third.gain.variance);
    return third;
}

static double middle_of(const struct third *thirds)
{
    double a = thirds[0].gain.value, b = thirds[1].gain.value, c = thirds[2].gain.value;
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* It fades if its last third has significantly less than the other two, and under a share of
 * either, or if it slows by half as much twice in a row. */
static bool fades(const struct third *thirds, double share)
{
    double first = thirds[0].gain.value, second = thirds[1].gain.value;
    double last = thirds[2].gain.value;
    /* The variance of a third less the mean of two is 1.5 times that of one. */
    double scatter = 1.5 * (thirds[0].scatter + thirds[1].scatter) / 2;
    if (last < share * fmin(first, second) && (first + second) / 2 - last > Z_95 * sqrt(scatter))
        return true;
    /* Bursts seldom line up so steeply, so there only the sampling counts. */
    scatter = last < share * share * first ? thirds[1].gain.variance : thirds[1].scatter;
    return second < sqrt(share) * first && last < sqrt(share) * second &&
           second - last > Z_95 * sqrt(2 * scatter);
}

/* A leak goes on after the window, among the blocks that are too young to judge. */
static bool has_stopped(const struct window *window, const struct third *thirds)
{
    double length = THIRDS * window->horizon / (window->to - window->from);
    double pace = (thirds[0].gain.value + thirds[1].gain.value + thirds[2].gain.value) / THIRDS;
    double scatter = (thirds[0].scatter + thirds[1].scatter + thirds[2].scatter) / THIRDS;
    double young = window_survivors(window, window->to, 1).value;
    return young < FADING * middle_of(thirds) * length &&
           pace * length - young > Z_99 * sqrt(scatter * length);
}

/* The window's gain, as far as it is spread out: no third counts for over twice the middle one. */
static struct estimate evidence_of(const struct window *window, const struct third *thirds)
{
    struct estimate born = window_survivors(window, window->from, window->to);
    struct estimate gain = window_gain(window, window->from, window->to);
    double died = born.value - gain.value, even = died;
    for (int i = 0; i < THIRDS; i++)
        even += fmin(thirds[i].gain.value, 2 * middle_of(thirds));
    struct estimate spread = part_of(born, fmin(even, window_spread_survivors(window)));
    return (struct estimate){spread.value - died, spread.variance + gain.variance - born.variance +
                                                      window_wander(window)};
}

/* What a fading site still adds may be a slow leak beneath its warm-up. */
static struct growth fading(const struct window *window, const struct criteria *criteria,
                            struct estimate last)
{
    last.variance += window_wander(window);
    if (deviations(last) < criteria->z)
        return (struct growth){.remark = "levels off", .fades = true};
    struct stretch time = growth_times(window, window->to - (window->to - window->from) / THIRDS);
    return (struct growth){COURSE_UNDECIDED,
                           "It still grows, but ever more slowly, as a cache does while it fills. "
                           "A longer run would tell.",
                           time.from,
                           time.to,
                           last,
                           deviations(last),
                           .fades = true};
}

static struct growth test_window(const struct window *window, const struct criteria *criteria)
{
    struct third thirds[THIRDS];
    for (int i = 0; i < THIRDS; i++)
        thirds[i] = third_numbered(window, i);
    double third = (window->to - window->from) / THIRDS, middle = middle_of(thirds);
    if (fmin(thirds[0].gain.value, thirds[1].gain.value) <= fmax(0, STRAY_SHARE * middle) ||
        thirds[2].gain.value <= 0)
        return (struct growth){0};

    struct estimate evidence = evidence_of(window, thirds);
    if (deviations(evidence) < criteria->z || evidence.value < window->ledger->trough_error ||
        has_stopped(window, thirds))
        return (struct growth){0};
    if (fades(thirds, pow(FADING, third / WARM_UP)))
        return fading(window, criteria, thirds[2].gain);

    struct growth growth = {COURSE_LEAKING, .z = deviations(evidence)};
    measure_growth(window, 2 * middle, &growth);
    const struct clocks *clocks = window->ledger->clocks;
    if (period_at(clocks, window->clock, window->from + third / 2) ==
        period_at(clocks, window->clock, window->to - third / 2))
        growth.remark = "It rose between two readings, so it may have risen only once.";
    return growth;
}

/* Where blocks live for much of the run, no horizon is clear of deaths. */
static struct growth test_at_even_odds(struct window *window, const struct criteria *criteria)
{
    if (!window_place(window, 1 - WARM_UP, 1))
        return (struct growth){0};
    struct growth growth = test_window(window, criteria);
    if (growth.course != COURSE_LEAKING)
        return (struct growth){0};
    return undecided(growth, "Its old blocks pile up, but some are still freed at a great age. A "
                             "run several times as long as they live would tell.");
}

/* Or only a long one is. Then just the older part of a leak can be seen, which stands out by less.
 */
static struct growth test_past_all_deaths(struct window *window, const struct criteria *criteria)
{
    if (!window_place_past_deaths(window))
        return (struct growth){0};
    struct criteria lowered = {criteria->z * sqrt(window->to), criteria->least_growth};
    struct growth growth = test_window(window, &lowered);
    if (growth.course != COURSE_LEAKING)
        return (struct growth){0};
    return undecided(growth, "Some of its blocks have outlived all that it freed, and those lived "
                             "for much of the run. A run several times as long would tell.");
}

static struct growth test_windows(struct window *window, const struct criteria *criteria)
{
    const struct clocks *clocks = window->ledger->clocks;
    double share = 1 - WARM_UP;
    do {
        struct growth growth =
            window_place(window, share, ODDS) ? test_window(window, criteria) : (struct growth){0};
        if (growth.course != COURSE_STEADY || growth.fades)
            return growth;
        share *= NEXT_WINDOW;
    } while (share > SHORTEST_WINDOW &&
             period_at(clocks, window->clock, 1 - share) + 1 < clocks->periods.count);
    if (window->ledger->is_floor)
        return growth_by_doubling(window, criteria);
    struct growth growth = test_at_even_odds(window, criteria);
    return growth.course != COURSE_STEADY ? growth : test_past_all_deaths(window, criteria);
}

/* A start-up may take a while on a busy machine, but it does not wait for anything. */
static bool came_with_start(const struct clocks *clocks, const struct growth *growth)
{
    struct stretch before = {clocks->time.from, growth->since};
    double waited = before.to - before.from - period_between(clocks, before).busy;
    return before.to - before.from < growth->until - growth->since && waited < SHORTEST_GROWTH / 2;
}

/* Growth that was followed by a longer rest is a load if it came with the start and the process has
 * worked on since. It is a leak if neither holds, and it lasted, or came as the lesser part of some
 * work: a load keeps most of what it takes. */
static struct growth weigh_rest(const struct clocks *clocks, struct growth growth)
{
    double length = growth.until - growth.since;
    bool from_start = came_with_start(clocks, &growth);
    struct period growing = period_between(clocks, (struct stretch){growth.since, growth.until});
    bool has_worked =
        period_between(clocks, (struct stretch){growth.until, clocks->time.to}).busy > growing.busy;
    bool only_took = length < LASTING_SECONDS && turnover_in(growing) < growth.amount.value;
    if (length < SHORTEST_GROWTH || (from_start && has_worked))
        return (struct growth){0};
    if (from_start || has_worked || only_took)
        return undecided(growth, "It grew while the process was busy, and the process has done "
                                 "little since, so it may be a load or a leak. Put the process "
                                 "under load again to tell.");
    return growth;
}

static struct growth weigh_length(const struct clocks *clocks, struct growth growth)
{
    double length = growth.until - growth.since;
    double busy = period_between(clocks, (struct stretch){growth.since, growth.until}).busy;
    double of_time = length / (clocks->time.to - clocks->time.from);
    double share = fmax(of_time, clocks->busy > 0 ? busy / clocks->busy : 0);
    bool is_brief = length < SHORTEST_GROWTH && of_time < 2 * LASTING_SHARE;
    if (is_brief && share < 2 * LASTING_SHARE)
        return (struct growth){0};
    if (is_brief ||
        (share < LASTING_SHARE && (length < LASTING_SECONDS || share < LEAST_LASTING_SHARE)))
        growth = undecided(growth, "It has not lasted long enough to be told from a load. A longer "
                                   "run would tell.");
    else if (growth.remark)
        growth.course = COURSE_UNDECIDED;
    double next = growth.doubles ? 2 * length : length;
    return clocks->time.to - growth.until > next ? weigh_rest(clocks, growth) : growth;
}

/* The clock of work joins what an idle stretch kept apart. But one brief load, after a pause that
 * is longer than all that went before, is no sign that the growth went on. */
static struct growth without_late_load(const struct ledger *ledger, struct growth growth)
{
    const struct clocks *clocks = ledger->clocks;
    double load = 0, load_began = growth.until;
    for (size_t i = clocks->periods.count; i-- > 0;) {
        struct stretch time = busy_stretch(clocks, i);
        if (time.to > growth.until || ledger->survivors[i].value <= 0)
            continue;
        if (load > 0 && load_began - time.to > time.to - growth.since) {
            growth.amount = part_of(growth.amount, growth.amount.value - load);
            growth.until = time.to;
            break;
        }
        if (growth.until - time.from >= SHORTEST_GROWTH)
            break;
        load += ledger->survivors[i].value;
        load_began = time.from;
    }
    return growth;
}

static struct growth growth_by(const struct ledger *ledger, const struct criteria *criteria,
                               enum clock clock)
{
    struct window window = window_open(ledger, clock);
    struct growth growth = test_windows(&window, criteria);
    window_close(&window);
    if (growth.course == COURSE_STEADY)
        return growth;
    growth.clock = clock;
    if (clock == BY_WORK && !growth.doubles)
        growth = without_late_load(ledger, growth);
    if (growth.amount.value < criteria->least_growth || growth.until <= growth.since)
        return (struct growth){.fades = growth.fades};
    if (!growth.fades)
        return weigh_length(ledger->clocks, growth);
    /* Only the last third is dated. A brief load that tails off does not still grow. */
    double length = THIRDS * (growth.until - growth.since);
    bool is_over = ledger->clocks->time.to - growth.until > SHORTEST_GROWTH;
    return length < SHORTEST_GROWTH && is_over ? (struct growth){0} : growth;
}

struct growth graver(struct growth one, struct growth other)
{
    return other.course > one.course || (other.course == one.course && other.remark && !one.remark)
               ? other
               : one;
}

struct growth growth_of(const struct ledger *ledger, const struct criteria *criteria)
{
    if (ledger->clocks->periods.count == 0)
        return (struct growth){0};
    struct growth growth = growth_by(ledger, criteria, BY_TIME);
    if (growth.course == COURSE_LEAKING)
        return growth;
    return graver(growth, growth_by(ledger, criteria, BY_WORK));
}

/* How many periods it took for nearly all of the survivors to be born. The rest may be in flight.
 */
static size_t periods_of_births(const struct ledger *ledger)
{
    static const double NEARLY_ALL = 0.98;
    double left = 0;
    size_t count = 0, first = period_at(ledger->clocks, BY_TIME, WARM_UP / 4);
    for (size_t i = first; i < ledger->clocks->periods.count; i++)
        left += NEARLY_ALL * ledger->survivors[i].value;
    for (count = first; count < ledger->clocks->periods.count && left > 0; count++)
        left -= ledger->survivors[count].value;
    return count;
}

struct growth unless_it_stopped(struct growth overall, const struct ledger *ledger,
                                const struct criteria *criteria)
{
    const struct clocks *whole = ledger->clocks;
    size_t count = periods_of_births(ledger);
    if (count == 0 || count == whole->periods.count)
        return overall;
    struct clocks clocks = {.time = {whole->time.from, whole->periods.items[count - 1].time.to}};
    for (size_t i = 0; i < count; i++)
        array_push(&clocks.periods, whole->periods.items[i]);
    clocks_close(&clocks);
    struct ledger before = {.clocks = &clocks, .survivors = ledger->survivors};
    /* What was freed only later, as by a collection, may have been replaced by the survivors. */
    array_each(death, &ledger->deaths)
        if (death->born < count)
            array_push(&before.deaths,
                       (struct death){death->born, MIN(death->died, count - 1), death->amount});
    struct growth growth = growth_of(&before, criteria);
    array_free(&before.deaths);
    clocks_free(&clocks);

    double length = growth.until - growth.since, rest = whole->time.to - growth.until;
    double work = period_between(whole, (struct stretch){growth.since, growth.until}).work;
    double later_work = period_between(whole, (struct stretch){growth.until, whole->time.to}).work;
    /* A longer rest clears it, unless it came after the start-up and most of the work with it. */
    bool is_cleared = rest > length && (came_with_start(whole, &growth) || later_work > work);
    if (growth.course != COURSE_LEAKING || length < SHORTEST_GROWTH || is_cleared ||
        growth.amount.value <= overall.amount.value)
        return overall;
    if (rest < SHORTEST_GROWTH)
        return undecided(growth, overall.course == COURSE_UNDECIDED
                                     ? overall.remark
                                     : "It grew evenly until just before the end, and kept all of "
                                       "it. A longer run would tell if it has stopped.");
    return undecided(growth,
                     "It grew evenly, kept all of it, and then stopped dead. So does a leak "
                     "when its load stops, and a cache when it is full. Put the process "
                     "under load again to tell.");
}

double smallest_leak(const struct criteria *criteria, double interval)
{
    return fmax(smallest_visible(criteria->z, interval) / (1 - WARM_UP), criteria->least_growth);
}
