/* What `leaks` and `diff` make of particular histories, built in memory. */
#include "report/analysis/growth/leaks.h"
#include "report/analysis/growth/suppressions.h"
#include "report/analysis/ranking/diff.h"
#include "report/analysis/statistics.h"
#include "report/profile/coarsen.h"
#include "report/profile/lifetime.h"
#include "report/profile/peak.h"
#include "tests/support/simulator.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct fixture {
    struct simulation simulation;
    struct profile profile;
    struct view view;
    struct leaks leaks;
};

static struct fixture fixture_of(uint64_t seed)
{
    return (struct fixture){.simulation = {.random = seed, .seconds = 100, .interval = 512 * KIB}};
}

static void open_view(struct fixture *f)
{
    struct error error;
    assert_true(
        view_open(&f->view, &f->profile, &(struct selection){.metric = METRIC_LIVE}, &error));
}

static void judge(struct fixture *f)
{
    if (f->simulation.sites.count > 0)
        simulate(&f->simulation, &f->profile);
    open_view(f);
    leaks_find(&f->view, NULL, &f->leaks);
}

/* Simulates a process with a collection of the whole heap at this share of the run. */
static struct process *collect(struct fixture *f, double share)
{
    array_each(site, &f->simulation.sites)
        site->heap = HEAP_JS;
    struct process *process = simulate(&f->simulation, &f->profile);
    process->vitals.count = 0;
    struct vitals reading = {.time_us = (uint64_t)(share * f->simulation.seconds * 1e6)};
    vitals_set(&reading, VITAL_COLLECTED_AT, reading.time_us);
    array_push(&process->vitals, reading);
    return process;
}

static void judge_collected(struct fixture *f, double share)
{
    collect(f, share);
    judge(f);
}

static void finish(struct fixture *f)
{
    leaks_free(&f->leaks);
    view_close(&f->view);
    profile_free(&f->profile);
}

static const struct leak *only_leak(const struct fixture *f, const char *function)
{
    assert_int_equal(f->leaks.found.count, 1);
    assert_string_equal(f->leaks.found.items[0].function, function);
    return &f->leaks.found.items[0];
}

static void the_rate_s_interval_covers_the_truth_about_95_times_in_100(void **state)
{
    (void)state;
    int covered = 0;
    for (int seed = 0; seed < 100; seed++) {
        struct fixture f = fixture_of(seed);
        add_ramp(add_site(&f.simulation, "main;keep", 64 * KIB), 0, 1, 100 * MIB);
        judge(&f);
        const struct leak *leak = only_leak(&f, "keep");
        covered += fabs(leak->bytes_per_second - MIB) <= leak->rate_error;
        finish(&f);
    }
    assert_in_range(covered, 89, 99);
}

static void a_leak_of_the_stated_smallest_size_is_nearly_always_found(void **state)
{
    (void)state;
    struct fixture empty = fixture_of(0);
    add_ramp(add_site(&empty.simulation, "main;load", MIB), 0, 0.01, 100 * MIB);
    judge(&empty);
    int found = 0;
    for (int seed = 0; seed < 100; seed++) {
        struct fixture f = fixture_of(seed);
        add_ramp(add_site(&f.simulation, "main;keep", 16 * KIB), 0, 1, empty.leaks.smallest_growth);
        judge(&f);
        found += f.leaks.found.count == 1;
        finish(&f);
    }
    assert_in_range(found, 88, 100);
    finish(&empty);
}

static void a_late_leak_has_the_rate_since_it_began(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_ramp(add_site(&f.simulation, "main;keep", MIB), 0.6, 1, 400 * MIB);
    judge(&f);
    assert_float_equal(only_leak(&f, "keep")->bytes_per_second, 10 * MIB, MIB);
    assert_float_equal(only_leak(&f, "keep")->since, 60, 3);
    finish(&f);
}

static void a_load_in_the_midst_of_a_leak_stays_out_of_its_rate(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *site = add_site(&f.simulation, "main;keep", MIB);
    add_ramp(site, 0, 1, 200 * MIB);
    add_ramp(site, 0.7, 0.72, 600 * MIB);
    judge(&f);
    assert_float_equal(only_leak(&f, "keep")->bytes_per_second, 2 * MIB, 0.4 * MIB);
    finish(&f);
}

/* Three quarters of the growth come in the first half. */
static size_t leaks_when_growth_slows(double late_traffic)
{
    struct fixture f = fixture_of(1);
    struct simulated_site *site = add_site(&f.simulation, "main;keep", MIB);
    for (int i = 0; i < STEPS; i++)
        site->level[i] = -800 * MIB * expm1(-2.5 * i / STEPS);
    site = add_site(&f.simulation, "main;answer", 4 * MIB);
    for (int i = 0; i < STEPS; i += 2)
        site->level[i] = 80 * MIB * pow(late_traffic, (double)i / STEPS);
    judge(&f);
    size_t count = f.leaks.found.count;
    finish(&f);
    return count;
}

static void growth_that_slows_is_a_leak_only_if_the_traffic_slows_with_it(void **state)
{
    (void)state;
    assert_int_equal(leaks_when_growth_slows(1), 0);
    assert_int_equal(leaks_when_growth_slows(exp(-2.5)), 1);
}

static void a_service_that_goes_idle_after_leaking_still_leaks(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_ramp(add_site(&f.simulation, "main;keep", 64 * KIB), 0, 1, 50 * MIB);
    add_site(&f.simulation, "main;answer", 16 * KIB)->churn = 1000 * MIB;
    struct process *process = simulate(&f.simulation, &f.profile);
    process->state = PROCESS_RUNNING;
    process->duration *= 1.5;
    judge(&f);
    only_leak(&f, "keep");
    finish(&f);
}

static void a_leak_spread_over_many_functions_is_put_down_to_their_caller(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    char paths[40][40];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;serve;build_order;make_part%zu", i);
        add_ramp(add_site(&f.simulation, paths[i], 8 * KIB), 0, 1, MIB);
    }
    judge(&f);
    assert_in_range(only_leak(&f, "build_order")->spread_over, 20, 40);
    finish(&f);
}

static void the_chief_functions_of_a_thin_leak_are_listed_and_not_called_harmless(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    char paths[40][40];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;serve;build_order;make_part%zu", i);
        add_ramp(add_site(&f.simulation, paths[i], 8 * KIB), 0, 1, i == 0 ? 5 * MIB : 0.6 * MIB);
    }
    judge(&f);
    assert_string_equal(only_leak(&f, "build_order")->parts.items[0].label, "make_part0");
    assert_int_equal(f.leaks.lookalikes.count, 0);
    finish(&f);
}

/* At `when`, another function takes over all that has leaked. It has its copy `lead` earlier. */
static void judge_handover(struct fixture *f, double when, double lead, double later_growth)
{
    struct simulated_site *site = add_site(&f->simulation, "main;serve;keep", 16 * KIB);
    add_ramp(site, 0, when, when * 100 * MIB);
    add_ramp(site, when, when, when * -100 * MIB);
    add_ramp(site, when, 1, later_growth * (1 - when) * 100 * MIB);
    add_ramp(add_site(&f->simulation, "main;reload", 16 * KIB), when - lead - 0.003, when - lead,
             when * 100 * MIB);
    add_site(&f->simulation, "main;serve;answer", 16 * KIB)->churn = 500 * MIB;
    judge(f);
}

static void a_leak_whose_data_is_copied_once_still_leaks(void **state)
{
    (void)state;
    for (int tenths = 3; tenths <= 9; tenths++) {
        for (int lead = -1; lead <= 1; lead++) {
            struct fixture f = fixture_of(tenths);
            judge_handover(&f, tenths / 10.0, lead * 0.005, 1);
            assert_float_equal(only_leak(&f, "keep")->bytes_per_second, MIB, 0.2 * MIB);
            assert_int_equal(f.leaks.undecided.count, 0);
            finish(&f);
        }
    }
}

static void a_leak_s_path_is_the_one_that_keeps_growing_and_not_the_one_that_copied(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *site = add_site(&f.simulation, "main;keep;make", 16 * KIB);
    add_ramp(site, 0, 1, 100 * MIB);
    add_ramp(site, 0.55, 0.55, -55 * MIB);
    add_ramp(add_site(&f.simulation, "main;compact;make", 16 * KIB), 0.55, 0.55, 55 * MIB);
    judge(&f);
    const struct leak *leak = only_leak(&f, "make");
    assert_string_equal(step_name(&f.view, &f.view.paths.items[leak->path].steps[1]), "keep");
    finish(&f);
}

static void a_brief_load_that_tails_off_does_not_still_grow(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.seconds = 10;
    add_site(&f.simulation, "main;answer", 16 * KIB)->churn = 10 * MIB;
    struct simulated_site *old = add_site(&f.simulation, "main;load", 16 * KIB);
    add_ramp(old, 0, 0.01, 400 * MIB);
    add_ramp(old, 0.5, 0.53, -400 * MIB);
    struct simulated_site *site = add_site(&f.simulation, "main;reload", 16 * KIB);
    add_ramp(site, 0.5, 0.52, 350 * MIB);
    add_ramp(site, 0.52, 0.53, 50 * MIB);
    judge(&f);
    assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, 0);
    finish(&f);
}

static void pages_that_small_blocks_keep_are_not_blamed_on_raw_system_calls(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_site(&f.simulation, "main;answer", MIB)->churn = 500 * MIB;
    struct process *process = simulate(&f.simulation, &f.profile);
    process->vitals.count = 0;
    for (uint64_t second = 0; second <= 100; second++) {
        struct vitals reading = {.time_us = second * 1000000};
        vitals_set(&reading, VITAL_RESIDENT_ANONYMOUS, (2 + second) << 20);
        vitals_set(&reading, VITAL_ALLOCATOR_USED, second << 20);
        vitals_set(&reading, VITAL_ALLOCATOR_FREE, 0);
        array_push(&process->vitals, reading);
    }
    judge(&f);
    only_leak(&f, "[block headers and padding]");
    finish(&f);
}

static void a_table_that_is_built_and_then_compacted_does_not_leak(void **state)
{
    (void)state;
    for (int tenths = 3; tenths <= 7; tenths++) {
        struct fixture f = fixture_of(tenths);
        judge_handover(&f, tenths / 10.0, 0.005, 0);
        assert_int_equal(f.leaks.found.count, 0);
        finish(&f);
    }
}

static size_t leaks_of_four_callers_in_turn(enum heap heap)
{
    static const char *const PATHS[] = {"main;a;build", "main;b;build", "main;c;build",
                                        "main;d;build"};
    struct fixture f = fixture_of(1);
    for (int i = 0; i < 4; i++) {
        struct simulated_site *site = add_site(&f.simulation, PATHS[i], MIB);
        site->heap = heap;
        add_ramp(site, i / 4.0, (i + 1) / 4.0, 300 * MIB);
        site->churn = 100 * MIB;
    }
    judge(&f);
    size_t count = f.leaks.found.count;
    finish(&f);
    return count;
}

static void phases_that_leave_memory_behind_leak_unless_it_may_be_garbage(void **state)
{
    (void)state;
    assert_int_equal(leaks_of_four_callers_in_turn(HEAP_MALLOC), 1);
    assert_int_equal(leaks_of_four_callers_in_turn(HEAP_JAVA), 0);
}

static void growth_may_be_garbage_until_old_objects_are_seen_to_be_collected(void **state)
{
    (void)state;
    for (int swept = 0; swept < 2; swept++) {
        struct fixture f = fixture_of(1);
        add_ramp(add_site(&f.simulation, "main;keep", MIB), 0, 1, 100 * MIB);
        struct simulated_site *old = add_site(&f.simulation, "main;load", MIB);
        add_ramp(old, 0, 0.01, 50 * MIB);
        add_ramp(old, 0.7, 0.7, swept * -20 * MIB);
        add_site(&f.simulation, "main;answer", MIB)->churn = 500 * MIB;
        array_each(site, &f.simulation.sites)
            site->heap = HEAP_JS;
        judge(&f);
        assert_int_equal(f.leaks.found.count, swept);
        assert_int_equal(f.leaks.undecided.count, !swept);
        const struct leak *leak = swept ? f.leaks.found.items : f.leaks.undecided.items;
        assert_string_equal(leak->function, "keep");
        assert_int_equal(leak->may_be_garbage, !swept);
        finish(&f);
    }
}

static void growth_that_no_collection_has_tested_is_no_leak(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *garbage = add_site(&f.simulation, "App.main;App.render", MIB);
    garbage->heap = HEAP_JAVA;
    add_ramp(garbage, 0, 1, 500 * MIB);
    add_ramp(add_site(&f.simulation, "App.main;App.pack", MIB), 0, 1, 100 * MIB);
    judge(&f);
    only_leak(&f, "App.pack");
    assert_int_equal(f.leaks.undecided.count, 1);
    assert_non_null(strstr(f.leaks.undecided.items[0].doubt, "garbage collection"));
    finish(&f);
}

static void a_collection_confirms_only_the_growth_that_came_before_it(void **state)
{
    (void)state;
    for (int is_late = 0; is_late < 2; is_late++) {
        struct fixture f = fixture_of(1);
        add_ramp(add_site(&f.simulation, "main;keep", MIB), 0, 1, 200 * MIB);
        judge_collected(&f, is_late ? 0.7 : 0.3);
        assert_int_equal(f.leaks.found.count, is_late);
        assert_int_equal(f.leaks.undecided.count, !is_late);
        finish(&f);
    }
}

static void a_late_rise_that_is_collected_at_the_end_was_garbage(void **state)
{
    (void)state;
    for (int collected = 0; collected < 2; collected++) {
        struct fixture f = fixture_of(1);
        struct simulated_site *site = add_site(&f.simulation, "main;build", MIB);
        add_ramp(site, 0.5, 0.98, 100 * MIB);
        add_ramp(site, 0.99, 0.99, collected * -100 * MIB);
        add_site(&f.simulation, "main;answer", MIB)->churn = 500 * MIB;
        judge_collected(&f, 0.995);
        assert_int_equal(f.leaks.found.count, !collected);
        finish(&f);
    }
}

static void a_leak_beneath_three_waves_of_its_own_size_has_its_own_rate(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *site = add_site(&f.simulation, "main;keep", MIB);
    for (int i = 0; i < STEPS; i++)
        site->level[i] = 100 * MIB * (1 + sin(2 * M_PI * 3 * i / STEPS));
    add_ramp(site, 0, 1, 200 * MIB);
    judge(&f);
    assert_float_equal(only_leak(&f, "keep")->bytes_per_second, 2 * MIB, 0.2 * MIB);
    finish(&f);
}

/* Ten times as much comes and goes at the same site. */
static void births_show_a_leak_that_the_curve_hides(void **state)
{
    (void)state;
    for (int leaks = 0; leaks < 2; leaks++) {
        struct fixture f = fixture_of(1);
        struct simulated_site *site = add_site(&f.simulation, "main;open_session", MIB);
        site->lifetime = 0.02;
        site->spread = 0.5;
        site->kept = leaks * 0.004;
        for (int i = 0; i < STEPS; i++)
            site->level[i] = (i / 130 % 2 ? 20 : 2) * MIB;
        judge(&f);
        assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, leaks);
        if (leaks)
            assert_float_equal(f.leaks.total_growth, 42 * MIB, 15 * MIB);
        finish(&f);
    }
}

static void a_recording_without_births_is_judged_by_its_slope(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_ramp(add_site(&f.simulation, "main;keep", MIB), 0, 1, 100 * MIB);
    struct simulated_site *cache = add_site(&f.simulation, "main;cache", MIB);
    add_ramp(cache, 0, 0.4, 300 * MIB);
    cache->turnover = 10;
    struct process *process = simulate(&f.simulation, &f.profile);
    process->has_births = false;
    process->births.count = 0;
    judge(&f);
    assert_float_equal(only_leak(&f, "keep")->bytes_per_second, MIB, 0.15 * MIB);
    finish(&f);
}

static void a_process_is_not_cleared_past_its_last_reading(void **state)
{
    (void)state;
    for (int last = 20; last <= 100; last += 80) {
        struct fixture f = fixture_of(1);
        add_ramp(add_site(&f.simulation, "main;load", MIB), 0, 0.01, 100 * MIB);
        struct process *process = simulate(&f.simulation, &f.profile);
        for (int second = 2; second <= last; second++) {
            struct vitals reading = {.time_us = second * 1000000ULL};
            vitals_set(&reading, VITAL_RESIDENT_ANONYMOUS, 110 << 20);
            array_push(&process->vitals, reading);
        }
        judge(&f);
        assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, 0);
        assert_int_equal(f.leaks.is_blind, last < 100);
        finish(&f);
    }
}

static void what_is_given_back_at_the_exit_does_not_hide_a_rise(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_site(&f.simulation, "main;answer", MIB)->churn = 500 * MIB;
    struct process *process = simulate(&f.simulation, &f.profile);
    process->vitals.count = 0;
    for (int second = 0; second <= 100; second++) {
        struct vitals reading = {.time_us = second * 1000000ULL};
        uint64_t mebibytes = second < 50 ? 110 : 112;
        vitals_set(&reading, VITAL_RESIDENT_ANONYMOUS, (second < 100 ? mebibytes : 2) << 20);
        array_push(&process->vitals, reading);
    }
    judge(&f);
    assert_float_equal(f.leaks.resident_growth, 2 * MIB, 0.1 * MIB);
    finish(&f);
}

static void snapshots_after_the_selected_time_do_not_count_towards_a_verdict(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    for (int i = 1; i <= 3; i++) {
        add_ramp(add_site(&f.simulation, "main;keep", MIB), 0, 0, i * 100 * MIB);
        f.simulation.seconds = i * 10;
        struct process *process = simulate(&f.simulation, &f.profile);
        process->state = PROCESS_SNAPSHOT;
        process->pid = 7;
    }
    judge(&f);
    only_leak(&f, "keep");
    leaks_free(&f.leaks);
    f.view.at = 25;
    leaks_find(&f.view, NULL, &f.leaks);
    assert_non_null(f.leaks.unjudged);
    finish(&f);
}

static void merged_processes_are_judged_one_by_one(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    for (int rank = 0; rank < 8; rank++) {
        add_ramp(add_site(&f.simulation, "main;keep", MIB), 0, rank == 5 ? 1 : 0.02, 100 * MIB);
        simulate(&f.simulation, &f.profile)->start += 10 * rank;
    }
    judge(&f);
    assert_int_equal(only_leak(&f, "keep")->process, 5);
    assert_int_equal(only_leak(&f, "keep")->process_count, 1);
    finish(&f);
}

static void a_gibibyte_that_stays_put_does_not_hide_a_small_change_at_its_site(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *site = add_site(&f.simulation, "main;keep", 64 * KIB);
    add_ramp(site, 0, 0.1, 1024 * MIB);
    add_ramp(site, 0.5, 1, 25 * MIB);
    site->churn = 5000 * MIB;
    judge(&f);
    struct diff diff;
    diff_moments(&f.view, 50, 100, &diff);
    /* The two moments' own errors are 43 MiB each. */
    assert_float_equal(diff.total, 25 * MIB, 8 * MIB);
    assert_float_equal(diff.total_error, 7 * MIB, 2 * MIB);
    diff_free(&diff);
    finish(&f);
}

static void add_steady_service(struct fixture *f)
{
    static char paths[100][20];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;site%zu", i);
        struct simulated_site *site = add_site(&f->simulation, paths[i], 256 * KIB);
        add_ramp(site, 0, 0.01, (double)(i + 1) * 256 * KIB);
        site->turnover = 5;
    }
    judge(f);
}

static void runs_of_one_program_do_not_differ_even_at_different_intervals(void **state)
{
    (void)state;
    size_t changes = 0;
    for (int seed = 0; seed < 10; seed++) {
        struct fixture older = fixture_of(seed), newer = fixture_of(seed + 100);
        newer.simulation.interval = seed % 2 ? 512 * KIB : 4 * KIB;
        add_steady_service(&older);
        add_steady_service(&newer);
        newer.profile.processes.items[0].pid++;
        struct diff runs, moments;
        diff_views(&older.view, &newer.view, &runs);
        diff_moments(&older.view, 20, 90, &moments);
        changes += runs.functions.count + moments.functions.count;
        diff_free(&runs);
        diff_free(&moments);
        finish(&older);
        finish(&newer);
    }
    assert_int_equal(changes, 0);
}

static void merging_ticks_keeps_the_heap_s_peak_whatever_is_mapped(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.interval = 1;
    struct simulated_site *site = add_site(&f.simulation, "main;sort", MIB);
    add_ramp(site, 0, 0.3, 100 * MIB);
    add_ramp(site, 0.31, 0.31, -100 * MIB);
    site = add_site(&f.simulation, "main;reserve", MIB);
    site->heap = HEAP_MMAP;
    add_ramp(site, 0, 1, 1000 * MIB);
    assert_true(profile_coarsen(&f.profile, simulate(&f.simulation, &f.profile), 1));
    open_view(&f);
    assert_true(find_peak(&f.view, NONE, INFINITY, NULL).bytes.value == 100 * MIB);
    finish(&f);
}

static void a_leak_has_not_grown_by_more_than_it_holds(void **state)
{
    (void)state;
    for (int seed = 0; seed < 10; seed++) {
        struct fixture f = fixture_of(seed);
        add_ramp(add_site(&f.simulation, "main;keep", 16 * KIB), 0, 1, 150 * MIB);
        add_site(&f.simulation, "main;keep", 16 * KIB)->churn = 200 * MIB;
        judge(&f);
        assert_true(only_leak(&f, "keep")->growth <= only_leak(&f, "keep")->live);
        finish(&f);
    }
}

static void what_is_small_or_grows_elsewhere_is_not_called_large_and_harmless(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.interval = 1;
    add_ramp(add_site(&f.simulation, "main;read_options", KIB), 0, 0.01, 80 * KIB);
    simulate(&f.simulation, &f.profile);
    add_ramp(add_site(&f.simulation, "main;fill", MIB), 0, 0.01, 100 * MIB);
    add_ramp(add_site(&f.simulation, "main;load", MIB), 0, 0.01, 50 * MIB);
    simulate(&f.simulation, &f.profile);
    add_site(&f.simulation, "main;serve", MIB)->churn = 2000 * MIB;
    add_ramp(add_site(&f.simulation, "main;fill", 256 * KIB), 0.85, 1, 100 * MIB);
    judge(&f);
    assert_int_equal(f.leaks.undecided.count, 1);
    assert_int_equal(f.leaks.lookalikes.count, 1);
    assert_string_equal(f.leaks.lookalikes.items[0].function, "load");
    finish(&f);
}

static size_t leaks_of_runtime(double seconds, double bytes)
{
    struct fixture f = fixture_of(1);
    f.simulation.interval = 1;
    f.simulation.seconds = seconds;
    add_ramp(add_site(&f.simulation, "[Node.js]", 4 * KIB), 0, 1, bytes);
    judge(&f);
    size_t count = f.leaks.found.count + f.leaks.undecided.count;
    finish(&f);
    return count;
}

static void a_runtime_that_starts_slowly_does_not_leak(void **state)
{
    (void)state;
    assert_int_equal(leaks_of_runtime(2, 300 * KIB), 0);
    assert_int_equal(leaks_of_runtime(2, 20 * MIB), 1);
    assert_int_equal(leaks_of_runtime(300, 300 * KIB), 1);
}

static void a_start_up_and_one_late_reload_are_no_leak(void **state)
{
    (void)state;
    for (int seed = 0; seed < 5; seed++) {
        struct fixture f = fixture_of(seed);
        f.simulation.seconds = 13;
        struct simulated_site *configuration = add_site(&f.simulation, "main;configure", 16 * KIB);
        add_ramp(configuration, 0.005, 0.04, 20 * MIB);
        add_ramp(configuration, 0.92, 0.95, 20 * MIB);
        judge(&f);
        assert_int_equal(f.leaks.found.count, 0);
        finish(&f);
    }
}

/* Readings come only with samples, and an idle process still touches a page now and then. */
static void judge_with_readings(struct fixture *f)
{
    struct process *process = simulate(&f->simulation, &f->profile);
    double resident = 0;
    array_each(tick, &process->ticks) {
        resident += 4 * KIB;
        for (int is_end = 0; is_end < 2; is_end++) {
            for (size_t i = 0; is_end && i < tick->change_count; i++) {
                const struct change *change = &process->changes.items[tick->first_change + i];
                resident += change_sign(change) * change->amount->bytes;
            }
            double time = is_end ? tick->end : tick->start - 0.001;
            struct vitals reading = {.time_us = (uint64_t)(time * 1e6)};
            vitals_set(&reading, VITAL_RESIDENT_ANONYMOUS, (uint64_t)resident);
            array_push(&process->vitals, reading);
        }
    }
    judge(f);
}

static void a_brief_load_that_ends_an_idle_stretch_is_undecided(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.seconds = 3;
    add_ramp(add_site(&f.simulation, "main;start", MIB), 0, 0.001, 2 * MIB);
    add_ramp(add_site(&f.simulation, "main;load", 64 * KIB), 0.9, 1, 90 * MIB);
    judge_with_readings(&f);
    assert_int_equal(f.leaks.found.count, 0);
    assert_int_equal(f.leaks.undecided.count, 1);
    assert_string_equal(f.leaks.undecided.items[0].function, "load");
    finish(&f);
}

static void a_load_amid_a_quiet_run_is_undecided_unless_requests_left_it(void **state)
{
    (void)state;
    static double traffic[STEPS];
    for (int i = 300; i < 500; i++)
        traffic[i] = 5;
    for (int serves = 0; serves < 2; serves++) {
        struct fixture f = fixture_of(1);
        f.simulation.seconds = 20;
        f.simulation.traffic = traffic;
        add_ramp(add_site(&f.simulation, "main;start", MIB), 0, 0.001, 2 * MIB);
        add_ramp(add_site(&f.simulation, "main;load", 64 * KIB), 0.3, 0.5, 100 * MIB);
        add_site(&f.simulation, "main;answer", 64 * KIB)->churn = serves * 500 * MIB;
        judge(&f);
        assert_int_equal(f.leaks.found.count, serves);
        assert_int_equal(f.leaks.undecided.count, !serves);
        finish(&f);
    }
}

static void a_leak_in_late_bursts_of_load_is_counted_once(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    add_ramp(add_site(&f.simulation, "main;start", MIB), 0, 0.001, 2 * MIB);
    struct simulated_site *site = add_site(&f.simulation, "main;keep", 64 * KIB);
    add_ramp(site, 0.84, 0.87, 90 * MIB);
    add_ramp(site, 0.96, 0.99, 90 * MIB);
    judge_with_readings(&f);
    assert_float_equal(only_leak(&f, "keep")->growth, 180 * MIB, 20 * MIB);
    assert_int_equal(f.leaks.undecided.count, 0);
    finish(&f);
}

static void a_reading_in_the_midst_of_a_load_s_last_tick_leaves_nothing_unexplained(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.seconds = 6;
    add_ramp(add_site(&f.simulation, "main;load", 4 * MIB), 0.4, 0.43, 400 * MIB);
    struct process *process = simulate(&f.simulation, &f.profile);
    struct tick last = *array_last(&process->ticks);
    assert_true(last.end > last.start);
    const double times[] = {0, 2.4, last.start + 0.6 * (last.end - last.start), 6};
    const uint64_t mebibytes[] = {0, 0, 390, 400};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        struct vitals reading = {.time_us = (uint64_t)(times[i] * 1e6)};
        vitals_set(&reading, VITAL_RESIDENT_ANONYMOUS, mebibytes[i] << 20);
        array_push(&process->vitals, reading);
    }
    judge(&f);
    assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, 0);
    finish(&f);
}

static void a_leak_among_long_sessions_is_seldom_cleared(void **state)
{
    (void)state;
    int cleared = 0;
    for (int seed = 0; seed < 40; seed++) {
        struct fixture f = fixture_of(seed);
        struct simulated_site *sessions = add_site(&f.simulation, "main;body", 16 * KIB);
        sessions->lifetime = 0.38;
        sessions->kept = 1.0 / 7;
        add_ramp(sessions, 0, 0, 7 * 15 * MIB / STEPS);
        judge(&f);
        cleared += f.leaks.found.count + f.leaks.undecided.count == 0;
        finish(&f);
    }
    assert_in_range(cleared, 0, 2);
}

static void a_full_cache_that_is_renewed_slowly_is_seldom_doubted(void **state)
{
    (void)state;
    int doubted = 0;
    for (int seed = 0; seed < 40; seed++) {
        struct fixture f = fixture_of(seed);
        f.simulation.interval = 64 * KIB;
        struct simulated_site *cache = add_site(&f.simulation, "main;cache", 96 * KIB);
        add_ramp(cache, 0, 0.22, 56 * MIB);
        cache->full = 56 * MIB;
        cache->turnover = 0.35;
        judge(&f);
        doubted += f.leaks.found.count + f.leaks.undecided.count > 0;
        finish(&f);
    }
    assert_in_range(doubted, 0, 3);
}

static void a_ring_whose_garbage_goes_after_the_load_has_not_grown(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *ring = add_site(&f.simulation, "main;open_session", 64 * KIB);
    add_ramp(ring, 0, 0.7, 200 * MIB);
    add_ramp(ring, 0.9, 0.9, -160 * MIB);
    simulate(&f.simulation, &f.profile)->state = PROCESS_RUNNING;
    judge(&f);
    assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, 0);
    finish(&f);
}

/* Of 20 runs in which a ring keeps this share for ever, and its garbage is collected once. */
static int rings_cleared(double kept)
{
    int cleared = 0;
    for (int seed = 0; seed < 20; seed++) {
        struct fixture f = fixture_of(seed);
        f.simulation.collection = STEPS - 1;
        struct simulated_site *ring = add_site(&f.simulation, "main;open_session", 8 * KIB);
        ring->lifetime = 0.16;
        ring->kept = kept;
        for (int step = 0; step < STEPS; step++)
            ring->level[step] = MIB;
        collect(&f, 1)->state = PROCESS_RUNNING;
        judge(&f);
        cleared += f.leaks.found.count + f.leaks.undecided.count == 0;
        finish(&f);
    }
    return cleared;
}

static void a_leak_beside_a_ring_is_not_cleared_by_one_collection(void **state)
{
    (void)state;
    assert_int_equal(rings_cleared(0.1), 0);
    assert_int_equal(rings_cleared(0), 20);
}

static void a_load_that_follows_a_slow_start_is_no_leak(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    f.simulation.seconds = 8;
    add_ramp(add_site(&f.simulation, "main;start", 64 * KIB), 0, 0.1, 100 * MIB);
    add_ramp(add_site(&f.simulation, "main;table", 4 * KIB), 0.1, 0.3, 200 * MIB);
    add_ramp(add_site(&f.simulation, "main;serve", 4 * KIB), 0.3, 1, 3 * MIB);
    judge(&f);
    assert_int_equal(f.leaks.found.count + f.leaks.undecided.count, 0);
    finish(&f);
}

static void a_second_tooth_of_python_s_cycles_is_undecided(void **state)
{
    (void)state;
    struct fixture f = fixture_of(1);
    struct simulated_site *sessions = add_site(&f.simulation, "main;Session", 64 * KIB);
    sessions->heap = HEAP_PYTHON;
    add_ramp(sessions, 0.3, 0.45, 40 * MIB);
    add_ramp(sessions, 0.45, 0.45, -40 * MIB);
    add_ramp(sessions, 0.45, 1, 70 * MIB);
    judge(&f);
    assert_int_equal(f.leaks.found.count, 0);
    assert_int_equal(f.leaks.undecided.count, 1);
    assert_non_null(strstr(f.leaks.undecided.items[0].doubt, "cycles"));
    finish(&f);
}

static double teardown_of(struct fixture *f)
{
    double time = process_teardown(&f->profile, simulate(&f->simulation, &f->profile));
    profile_free(&f->profile);
    return time;
}

static double teardown_after_spike(double from, double to, double churn, double shutdown)
{
    struct fixture f = fixture_of(1);
    f.simulation.shutdown = shutdown;
    add_ramp(add_site(&f.simulation, "main;load", 256 * KIB), 0, 0.01, 50 * MIB);
    add_site(&f.simulation, "main;serve", 16 * KIB)->churn = churn;
    struct simulated_site *spike = add_site(&f.simulation, "main;merge", MIB);
    add_ramp(spike, from, from, 200 * MIB);
    add_ramp(spike, to, to, -200 * MIB);
    return teardown_of(&f);
}

static void a_spike_in_the_last_tenth_is_no_clean_up(void **state)
{
    (void)state;
    assert_float_equal(teardown_after_spike(0.92, 0.94, 0, 0), 100, 0.01);
    assert_float_equal(teardown_after_spike(0.90, 0.97, 2000 * MIB, 0), 100, 0.01);
    assert_float_equal(teardown_after_spike(0.92, 0.94, 0, 0.99), 99, 0.6);
    assert_float_equal(teardown_after_spike(0.90, 0.96, 2000 * MIB, 0.99), 99, 0.6);
    /* What was held for most of the run is cleaned up, though a wait follows. */
    assert_float_equal(teardown_after_spike(0.2, 0.96, 0, 0), 96, 0.6);
}

static void a_clean_up_that_is_spread_over_many_stacks_is_found_whole(void **state)
{
    (void)state;
    static char paths[200][32];
    struct fixture f = fixture_of(1);
    f.simulation.shutdown = 0.96;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;parse;rule%zu", i);
        add_ramp(add_site(&f.simulation, paths[i], 4 * KIB), 0, 0.5, 256 * KIB);
    }
    assert_float_equal(teardown_of(&f), 96, 0.6);
}

static void quantiles_agree_with_the_tables(void **state)
{
    (void)state;
    assert_float_equal(normal_quantile(0.025), 1.960, 0.001);
    assert_float_equal(normal_quantile(1e-6), 4.753, 0.001);
}

static void patterns_match_anywhere_unless_they_are_anchored(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *text;
        bool matches;
    } CASES[] = {
        {"cache", "fill_cache_slot", true},
        {"^cache", "fill_cache", false},
        {"^fill", "fill_cache", true},
        {"cache$", "cache_of_cache", true},
        {"fill$", "fill_cache", false},
        {"^fill$", "fill", true},
        {"^fill$", "fill_fill", false},
        {"f*c*e", "fill_cache", true},
        {"cache*fill", "fill_cache", false},
        {"^*cache", "fill_cache", true},
        {"fill*$", "fill_cache", true},
        {"f.ll", "fill", false},
        {"*", "", false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        if (pattern_matches(CASES[i].pattern, CASES[i].text) != CASES[i].matches)
            fail_msg("%s against %s", CASES[i].pattern, CASES[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rate_s_interval_covers_the_truth_about_95_times_in_100),
        cmocka_unit_test(a_leak_of_the_stated_smallest_size_is_nearly_always_found),
        cmocka_unit_test(a_late_leak_has_the_rate_since_it_began),
        cmocka_unit_test(a_load_in_the_midst_of_a_leak_stays_out_of_its_rate),
        cmocka_unit_test(growth_that_slows_is_a_leak_only_if_the_traffic_slows_with_it),
        cmocka_unit_test(a_service_that_goes_idle_after_leaking_still_leaks),
        cmocka_unit_test(a_leak_spread_over_many_functions_is_put_down_to_their_caller),
        cmocka_unit_test(the_chief_functions_of_a_thin_leak_are_listed_and_not_called_harmless),
        cmocka_unit_test(a_leak_whose_data_is_copied_once_still_leaks),
        cmocka_unit_test(a_leak_s_path_is_the_one_that_keeps_growing_and_not_the_one_that_copied),
        cmocka_unit_test(a_brief_load_that_tails_off_does_not_still_grow),
        cmocka_unit_test(pages_that_small_blocks_keep_are_not_blamed_on_raw_system_calls),
        cmocka_unit_test(a_table_that_is_built_and_then_compacted_does_not_leak),
        cmocka_unit_test(a_load_amid_a_quiet_run_is_undecided_unless_requests_left_it),
        cmocka_unit_test(phases_that_leave_memory_behind_leak_unless_it_may_be_garbage),
        cmocka_unit_test(growth_may_be_garbage_until_old_objects_are_seen_to_be_collected),
        cmocka_unit_test(growth_that_no_collection_has_tested_is_no_leak),
        cmocka_unit_test(a_collection_confirms_only_the_growth_that_came_before_it),
        cmocka_unit_test(a_late_rise_that_is_collected_at_the_end_was_garbage),
        cmocka_unit_test(a_leak_beneath_three_waves_of_its_own_size_has_its_own_rate),
        cmocka_unit_test(births_show_a_leak_that_the_curve_hides),
        cmocka_unit_test(a_recording_without_births_is_judged_by_its_slope),
        cmocka_unit_test(a_process_is_not_cleared_past_its_last_reading),
        cmocka_unit_test(what_is_given_back_at_the_exit_does_not_hide_a_rise),
        cmocka_unit_test(snapshots_after_the_selected_time_do_not_count_towards_a_verdict),
        cmocka_unit_test(merged_processes_are_judged_one_by_one),
        cmocka_unit_test(a_gibibyte_that_stays_put_does_not_hide_a_small_change_at_its_site),
        cmocka_unit_test(runs_of_one_program_do_not_differ_even_at_different_intervals),
        cmocka_unit_test(merging_ticks_keeps_the_heap_s_peak_whatever_is_mapped),
        cmocka_unit_test(a_leak_has_not_grown_by_more_than_it_holds),
        cmocka_unit_test(what_is_small_or_grows_elsewhere_is_not_called_large_and_harmless),
        cmocka_unit_test(a_runtime_that_starts_slowly_does_not_leak),
        cmocka_unit_test(a_start_up_and_one_late_reload_are_no_leak),
        cmocka_unit_test(a_brief_load_that_ends_an_idle_stretch_is_undecided),
        cmocka_unit_test(a_leak_in_late_bursts_of_load_is_counted_once),
        cmocka_unit_test(a_reading_in_the_midst_of_a_load_s_last_tick_leaves_nothing_unexplained),
        cmocka_unit_test(a_leak_among_long_sessions_is_seldom_cleared),
        cmocka_unit_test(a_full_cache_that_is_renewed_slowly_is_seldom_doubted),
        cmocka_unit_test(a_ring_whose_garbage_goes_after_the_load_has_not_grown),
        cmocka_unit_test(a_leak_beside_a_ring_is_not_cleared_by_one_collection),
        cmocka_unit_test(a_load_that_follows_a_slow_start_is_no_leak),
        cmocka_unit_test(a_second_tooth_of_python_s_cycles_is_undecided),
        cmocka_unit_test(a_spike_in_the_last_tenth_is_no_clean_up),
        cmocka_unit_test(a_clean_up_that_is_spread_over_many_stacks_is_found_whole),
        cmocka_unit_test(quantiles_agree_with_the_tables),
        cmocka_unit_test(patterns_match_anywhere_unless_they_are_anchored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
