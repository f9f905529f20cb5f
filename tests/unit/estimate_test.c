/* How often value ± error holds the truth, worked out from the exact distribution of samples. */
#include "report/profile/view.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

/* For small blocks, with the interval as the unit: n samples give a value and a variance of n.
 * A site with no sample is not shown, so the share is of the runs that have one. */
static double coverage(double truth)
{
    double covered = 0;
    for (int n = 1; n < 3 * truth + 50; n++) {
        if (fabs(n - truth) <= estimate_error((struct estimate){n, n}))
            covered += exp(n * log(truth) - truth - lgamma(n + 1));
    }
    return covered / -expm1(-truth);
}

static void the_interval_holds_the_truth_about_95_times_in_100(void **state)
{
    (void)state;
    enum { STEPS = 700 };
    double sum = 0, worst = 1;
    for (int step = 0; step < STEPS; step++) {
        double share = coverage(pow(1000, (double)step / STEPS));
        sum += share;
        worst = fmin(worst, share);
    }
    print_message("coverage for 1 to 1,000 expected samples: mean %.3f, worst %.3f\n", sum / STEPS,
                  worst);
    assert_true(worst >= 0.92);
    assert_true(sum / STEPS >= 0.945 && sum / STEPS <= 0.97);
}

static void an_exact_figure_has_no_error(void **state)
{
    (void)state;
    assert_true(estimate_error((struct estimate){1e9, 0}) == 0);
    assert_true(estimate_error((struct estimate){0, 0}) == 0);
}

static void a_difference_near_zero_has_a_finite_error(void **state)
{
    (void)state;
    double error = estimate_error((struct estimate){0, 100});
    assert_true(error >= 19.6 && error < 40);
}

static void what_was_all_freed_has_no_error_left(void **state)
{
    (void)state;
    struct totals totals = {.allocated = {.bytes = 300, .bytes_variance = 0.1 + 0.2},
                            .freed = {.bytes = 300, .bytes_variance = 0.3}};
    assert_true(estimate_error(totals_estimate(&totals, METRIC_LIVE)) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_holds_the_truth_about_95_times_in_100),
        cmocka_unit_test(an_exact_figure_has_no_error),
        cmocka_unit_test(a_difference_near_zero_has_a_finite_error),
        cmocka_unit_test(what_was_all_freed_has_no_error_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
