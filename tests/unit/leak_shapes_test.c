/* Hits and false alarms of `leaks` on simulated services. With a number of runs for each shape as
 * its argument, and perhaps a first seed, it prints the table instead. A third argument takes the
 * births away, as in format 1.0. */
#include "report/analysis/growth/leaks.h"
#include "tests/support/irregular_shapes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RUNS_IN_TEST = 12, HARD_RUNS_IN_TEST = 6, LINE_RUNS_IN_TEST = 25 };

struct score {
    int leaky, hits;
    int healthy, false_alarms;
    int undecided[2]; /* of the healthy and of the leaky, where nothing was found */
};

static bool has_births = true;

static void score_run(const struct shape *shape, uint64_t seed, struct score *score)
{
    struct simulation simulation = {.random = seed * 1000003 +
                                              hash_bytes(shape->name, strlen(shape->name)),
                                    .interval = 512 * KIB};
    simulation.seconds = log_uniform(&simulation, 2, 600);
    double bytes =
        shape->leaks ? log_uniform(&simulation, 20 * MIB, 200 * MIB) : any_size(&simulation);
    add_background(&simulation);
    shape->add(&simulation, bytes);

    struct profile profile = {0};
    struct view view;
    struct error error;
    struct leaks leaks;
    simulate(&simulation, &profile)->has_births = has_births;
    assert_true(view_open(&view, &profile, &(struct selection){0}, &error));
    leaks_find(&view, NULL, &leaks);
    bool alone = leaks.found.count == 1 && strcmp(leaks.found.items[0].function, SUSPECT) == 0;
    score->leaky += shape->leaks;
    score->hits += shape->leaks && alone;
    score->healthy += !shape->leaks;
    score->false_alarms += !shape->leaks && leaks.found.count > 0;
    score->undecided[shape->leaks] += leaks.found.count == 0 && leaks.undecided.count > 0;
    leaks_free(&leaks);
    view_close(&view);
    profile_free(&profile);
}

static struct score score_shapes(const struct shape *shapes, size_t count, int runs, int first_seed,
                                 bool print)
{
    struct score all = {0};
    for (const struct shape *shape = shapes; shape < shapes + count; shape++) {
        struct score before = all;
        for (int seed = first_seed; seed < first_seed + runs; seed++)
            score_run(shape, seed, &all);
        int undecided = all.undecided[shape->leaks] - before.undecided[shape->leaks];
        if (print && shape->leaks)
            printf("%-28s %4d of %d found, %d undecided\n", shape->name, all.hits - before.hits,
                   runs, undecided);
        else if (print)
            printf("%-28s %4d of %d false alarms, %d undecided\n", shape->name,
                   all.false_alarms - before.false_alarms, runs, undecided);
    }
    printf("hits: %d of %d, %d undecided; false alarms: %d of %d, %d undecided\n", all.hits,
           all.leaky, all.undecided[true], all.false_alarms, all.healthy, all.undecided[false]);
    return all;
}

/* First in, first out, by a consumer that takes `pace` times the mean traffic and no more. */
static void add_line(sim *s, double passing, double pace)
{
    drifting_traffic(s);
    add_queue(s, passing, pace, 0);
    array_last(&s->sites)->turnover = 0;
    array_last(&s->sites)->served = pace * passing;
}

static void line_far_too_slow(sim *s, double bytes)
{
    double pace = uniform(s, 0.2, 0.6);
    add_line(s, bytes / (1 - pace), pace);
}

static void line_a_little_too_slow(sim *s, double bytes)
{
    double pace = uniform(s, 0.6, 0.85);
    add_line(s, bytes / (1 - pace), pace);
}

static void line_that_keeps_up(sim *s, double bytes)
{
    add_line(s, 4 * bytes, uniform(s, 1.2, 2.5));
}

static void line_served_in_any_order(sim *s, double bytes)
{
    line_a_little_too_slow(s, bytes);
    array_last(&s->sites)->order = ANY_FIRST;
}

static void line_that_speeds_up(sim *s, double bytes)
{
    line_far_too_slow(s, bytes);
    array_last(&s->sites)->turnover = uniform(s, 1, 6);
}

/* It evicts nothing until it is full, and then its oldest entry for each new one. */
static void ring_of_recent_requests(sim *s, double bytes)
{
    drifting_traffic(s);
    double full = uniform(s, 0.03, 0.5);
    site *ring = add_bounded_cache(s, SUSPECT_PATH, bytes, full);
    ring->order = OLDEST_FIRST;
    ring->turnover = 1 / full;
    ring->full = bytes;
}

static void expiring_under_rising_load(sim *s, double bytes)
{
    double rise = uniform(s, 1, 5);
    for (int i = 0; i < STEPS; i++)
        traffic[i] = 1 + rise * i / STEPS;
    set_traffic(s);
    add_visitors(s, bytes, uniform(s, 0.01, 0.1), 0.02, 0);
}

static const struct shape LINES[] = {
    LEAKY(line_far_too_slow),
    LEAKY(line_a_little_too_slow),
    LEAKY(line_served_in_any_order),
    LEAKY(line_that_speeds_up),
    HEALTHY(line_that_keeps_up),
    HEALTHY(ring_of_recent_requests),
    HEALTHY(expiring_under_rising_load),
};

static void finds_95_percent_of_leaks_with_under_2_percent_false_alarms(void **state)
{
    (void)state;
    struct score score = score_shapes(SHAPES, COUNT_OF(SHAPES), RUNS_IN_TEST, 1, false);
    assert_true(score.hits >= 0.95 * score.leaky);
    assert_true(score.false_alarms < 0.02 * score.healthy);
}

static void finds_most_leaks_among_the_hard_shapes(void **state)
{
    (void)state;
    struct score score =
        score_shapes(HARD_SHAPES, COUNT_OF(HARD_SHAPES), HARD_RUNS_IN_TEST, 1, false);
    assert_true(score.hits >= 0.85 * score.leaky);
    assert_true(score.false_alarms < 0.06 * score.healthy);
}

static void finds_most_leaks_under_irregular_load(void **state)
{
    (void)state;
    struct score score =
        score_shapes(IRREGULAR_SHAPES, COUNT_OF(IRREGULAR_SHAPES), HARD_RUNS_IN_TEST, 1, false);
    assert_true(score.hits >= 0.85 * score.leaky);
    assert_true(score.false_alarms < 0.06 * score.healthy);
}

static void few_queues_that_fall_behind_pass_as_healthy(void **state)
{
    (void)state;
    struct score score = score_shapes(LINES, COUNT_OF(LINES), LINE_RUNS_IN_TEST, 1, false);
    assert_true(score.hits + score.undecided[true] >= 0.94 * score.leaky);
    assert_true(score.false_alarms < 0.06 * score.healthy);
    assert_true(score.undecided[false] < 0.06 * score.healthy);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        int runs = atoi(argv[1]), first_seed = argc > 2 ? atoi(argv[2]) : 1;
        has_births = argc <= 3;
        score_shapes(SHAPES, COUNT_OF(SHAPES), runs, first_seed, true);
        score_shapes(HARD_SHAPES, COUNT_OF(HARD_SHAPES), runs, first_seed, true);
        score_shapes(IRREGULAR_SHAPES, COUNT_OF(IRREGULAR_SHAPES), runs, first_seed, true);
        score_shapes(LINES, COUNT_OF(LINES), runs, first_seed, true);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_95_percent_of_leaks_with_under_2_percent_false_alarms),
        cmocka_unit_test(finds_most_leaks_among_the_hard_shapes),
        cmocka_unit_test(finds_most_leaks_under_irregular_load),
        cmocka_unit_test(few_queues_that_fall_behind_pass_as_healthy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
