/* The rules that need a machine in trouble, a fleet or a runtime, on recordings built in memory. */
#include "report/analysis/findings/findings.h"
#include "report/analysis/process/failure.h"
#include "report/analysis/process/signals.h"
#include "tests/support/simulator.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SECONDS = 20 };

static struct simulation simulation;
static struct profile profile;
static struct findings findings;

static int set_up(void **state)
{
    (void)state;
    simulation = (struct simulation){.random = 1, .seconds = SECONDS, .interval = 512 * KIB};
    profile = (struct profile){0};
    findings = (struct findings){0};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    findings_free(&findings);
    profile_free(&profile);
    return 0;
}

/* With a reading for each second, which holds nothing yet. */
static struct process *add_process(const char *path, double held)
{
    add_ramp(add_site(&simulation, path, 256 * KIB), 0, 0.02, held);
    struct process *process = simulate(&simulation, &profile);
    for (uint64_t second = 0; second <= SECONDS; second++)
        array_push(&process->vitals, (struct vitals){.time_us = second * 1000000});
    return process;
}

static void set_vital(struct process *process, enum vital vital, double first, double each_second)
{
    for (size_t i = 0; i < process->vitals.count; i++)
        vitals_set(&process->vitals.items[i], vital, first + each_second * (double)i);
}

static struct process *add_rank(int rank, double held)
{
    static const char *const NUMBERS[] = {"0", "1", "2", "3"};
    struct process *process = add_process("main;halo_exchange", held);
    array_push(&process->tags, (struct pair){"rank", NUMBERS[rank]});
    array_push(&process->tags, (struct pair){"host", rank < 2 ? "node-a" : "node-b"});
    return process;
}

static void explain_selection(struct selection selection)
{
    findings_free(&findings);
    struct view view;
    struct error error;
    struct leaks leaks;
    assert_true(view_open(&view, &profile, &selection, &error));
    leaks_find(&view, NULL, &leaks);
    explain_view(&view, &leaks, &findings);
    leaks_free(&leaks);
    view_close(&view);
}

static void explain(void)
{
    explain_selection((struct selection){0});
}

static const struct finding *finding_of(const char *rule)
{
    array_each(finding, &findings.list)
        if (strcmp(finding->rule, rule) == 0)
            return finding;
    return NULL;
}

static void assert_finding(const char *rule, const char *function, const char *words)
{
    const struct finding *finding = finding_of(rule);
    assert_non_null(finding);
    assert_string_equal(finding->function, function);
    bool said = strstr(finding->bottleneck, words) || strstr(finding->cause, words) ||
                strstr(finding->fix, words);
    array_each(evidence, &finding->evidence)
        said |= strstr(*evidence, words) != NULL;
    if (!said)
        fail_msg("'%s' is not in: %s %s", words, finding->bottleneck, finding->cause);
}

static void names_the_rank_that_holds_four_times_the_median(void **state)
{
    (void)state;
    simulation.interval = 1;
    for (int rank = 0; rank < 4; rank++)
        add_rank(rank, rank == 3 ? 40 * MIB : 10 * MIB);
    explain();
    assert_finding("odd-one-out", "halo_exchange",
                   "rank 3 on node-b holds 4.0 times the median, in halo_exchange");
    assert_int_equal(findings.list.items[0].process, 3);
}

/* Each makes 400 MiB of objects, and the last rank `more`. That one's pile up to 200 MiB until the
 * middle of the run, and the others' to 20 MiB. */
static void explain_piling_objects(double more, double collected_at)
{
    profile_free(&profile);
    profile = (struct profile){0};
    for (int rank = 0; rank < 4; rank++) {
        struct simulated_site *site = add_site(&simulation, "App.main;App.parse", 256 * KIB);
        double pile = rank == 3 ? 200 * MIB : 20 * MIB;
        site->heap = HEAP_JAVA;
        site->churn = 400 * MIB - pile + (rank == 3 ? more : 0);
        add_ramp(site, 0, 0.2, pile);
        add_ramp(site, 0.5, 0.501, -pile);
        struct process *process = add_rank(rank, MIB);
        array_each(reading, &process->vitals) {
            double time = collected_at * SECONDS * 1e6;
            vitals_set(reading, VITAL_COLLECTED_AT, (double)reading->time_us >= time ? time : 0);
        }
    }
    explain();
}

static void a_rank_is_said_to_hold_only_what_has_outlived_a_collection(void **state)
{
    (void)state;
    explain_piling_objects(0, 0.4);
    assert_finding("odd-one-out", "App.parse", "rank 3 on node-b holds ");
    explain_piling_objects(0, 0.55);
    assert_null(finding_of("odd-one-out"));
    explain_piling_objects(1000 * MIB, 0.55);
    assert_finding("odd-one-out", "App.parse", "the median live or not yet collected");
    explain_piling_objects(0, 0);
    assert_finding("odd-one-out", "App.parse", "may be garbage");
    assert_null(strstr(finding_of("odd-one-out")->bottleneck, "holds"));
    assert_null(strstr(finding_of("odd-one-out")->cause, "holds"));
}

static void a_driver_is_not_compared_with_its_executors(void **state)
{
    (void)state;
    for (int rank = 0; rank < 4; rank++) {
        struct process *process = add_rank(rank, rank == 0 ? 200 * MIB : 10 * MIB);
        array_push(&process->tags, (struct pair){"role", rank == 0 ? "driver" : "executor"});
    }
    explain();
    assert_null(finding_of("odd-one-out"));
}

static void names_the_rank_that_swaps_and_the_one_that_waits_on_its_disk(void **state)
{
    (void)state;
    for (int rank = 0; rank < 4; rank++) {
        struct process *process = add_rank(rank, 10 * MIB);
        set_vital(process, VITAL_RESIDENT, 100 * MIB, 0);
        set_vital(process, VITAL_SWAPPED, rank == 1 ? 80 * MIB : 0, 0);
        set_vital(process, VITAL_HOST_CPU_TIME, 0, 2e6);
        /* Rank 3 shares rank 2's slow disk, and does not use it. */
        set_vital(process, VITAL_HOST_IO_WAIT, 0, rank >= 2 ? 8e5 : 0);
        set_vital(process, VITAL_WRITTEN_BYTES, 0, rank == 3 ? 0 : 5 * MIB);
    }
    explain();
    assert_finding("swapping", "halo_exchange", "rank 1 on node-a is the only one of 4");
    assert_finding("disk-wait", "", "rank 2 on node-b is the only one of 4");
    assert_finding("disk-wait", "", "I/O wait was 40.0%");
}

static void gives_the_time_until_a_leak_meets_the_container_s_limit(void **state)
{
    (void)state;
    simulation.interval = 1;
    add_ramp(add_site(&simulation, "main;keep", 64 * KIB), 0, 1, SECONDS * 10 * MIB);
    struct process *process = add_process("main;load", MIB);
    set_vital(process, VITAL_RESIDENT, 0, 10 * MIB);
    set_vital(process, VITAL_CGROUP_LIMIT, 500 * MIB, 0);
    set_vital(process, VITAL_HOST_AVAILABLE, 9000 * MIB, 0);
    process->state = PROCESS_RUNNING;
    explain();
    assert_finding("leak", "keep", "the container's memory limit, 500 MiB, in 30");
    assert_int_equal(finding_of("leak")->severity, SEVERITY_CRITICAL);
}

static void explain_growth_beside_a_peak(double seconds)
{
    profile_free(&profile);
    profile = (struct profile){0};
    simulation.seconds = seconds;
    add_ramp(add_site(&simulation, "main;keep", 64 * KIB), 0, 1, 40 * MIB);
    struct simulated_site *batch = add_site(&simulation, "main;batch", MIB);
    add_ramp(batch, 0.3, 0.31, 300 * MIB);
    add_ramp(batch, 0.35, 0.36, -300 * MIB);
    simulate(&simulation, &profile);
    explain();
    assert_non_null(finding_of("peak"));
    assert_string_equal(findings.list.items[0].rule, "leak");
}

static void a_leak_leads_at_once_and_says_if_it_is_too_brief_to_rule_out_a_cache(void **state)
{
    (void)state;
    explain_growth_beside_a_peak(7);
    assert_int_equal(finding_of("leak")->severity, SEVERITY_CRITICAL);
    assert_finding("leak", "keep", "a cache that is still filling");
    explain_growth_beside_a_peak(300);
    array_each(line, &finding_of("leak")->evidence)
        assert_null(strstr(*line, "still filling"));
}

static void growth_in_bursts_is_not_called_steady(void **state)
{
    (void)state;
    struct simulated_site *notes = add_site(&simulation, "main;note", 64 * KIB);
    for (int i = 0; i < 6; i++)
        add_ramp(notes, 0.1 + i / 6.0, 0.1 + i / 6.0, 10 * MIB);
    add_process("main;load", MIB);
    explain();
    assert_finding("leak", "note", "on average");
}

static void undecided_growth_comes_before_the_volume_of_allocation(void **state)
{
    (void)state;
    struct simulated_site *kept = add_site(&simulation, "App.main;App.keepReceipt", 64 * KIB);
    kept->heap = HEAP_JAVA;
    add_ramp(kept, 0, 1, 30 * MIB);
    struct simulated_site *scratch = add_site(&simulation, "App.main;App.scratch", 256 * KIB);
    scratch->heap = HEAP_JAVA;
    scratch->churn = 3000 * MIB;
    set_vital(add_process("main;load", MIB), VITAL_COLLECTED_AT, 0, 0);
    explain();
    assert_int_equal(findings.list.count, 2);
    assert_string_equal(findings.list.items[0].rule, "undecided");
    assert_string_equal(findings.list.items[0].function, "App.keepReceipt");
    assert_string_equal(findings.list.items[1].function, "App.scratch");
}

static void says_when_a_process_died_at_its_limit(void **state)
{
    (void)state;
    struct process *process = add_process("main;load", 50 * MIB);
    process->ending.kind = ENDING_NONE;
    set_vital(process, VITAL_RESIDENT, 60 * MIB, 0);
    set_vital(process, VITAL_CGROUP_LIMIT, 64 * MIB, 0);
    explain();
    assert_finding("limit", "load", "probably ran out of memory");
    explain_selection((struct selection){.at = "50%"});
    assert_finding("limit", "load", "is close to the container's memory limit");
}

static void a_death_by_a_signal_is_told_though_memory_had_no_part_in_it(void **state)
{
    (void)state;
    struct process *process = add_process("main;load", MIB);
    process->ending = (struct ending){.kind = ENDING_SIGNALED, .code = SIGSEGV};
    explain();
    assert_int_equal(findings.list.count, 0);
    assert_non_null(strstr(findings.summary, "killed by SIGSEGV"));
    assert_non_null(strstr(findings.remarks.items[0], "killed by SIGSEGV"));
    process->ending.code = SIGTERM;
    explain();
    assert_null(findings.summary);
}

static void charges_collection_time_to_what_was_allocated_meanwhile(void **state)
{
    (void)state;
    static const char *const PATHS[] = {"App.main;App.early;java.util.Arrays.copyOf",
                                        "App.main;App.late;java.util.Arrays.copyOf"};
    for (int half = 0; half < 2; half++) {
        struct simulated_site *site = add_site(&simulation, PATHS[half], MIB);
        site->heap = HEAP_JAVA;
        for (int step = half * STEPS / 2; step < (half + 1) * STEPS / 2; step += 2)
            site->level[step] = half ? 2 * MIB : 6 * MIB;
    }
    struct process *process = add_process("main;load", MIB);
    for (int second = 0; second <= SECONDS; second++)
        vitals_set(&process->vitals.items[second], VITAL_GC_TIME, fmax(0, second - 10) * 5e5);
    explain();
    assert_finding("garbage-collection", "App.late", "takes 25.0% of the time");
}

static void looks_through_the_jdk_to_who_forgot_deflaters_and_kept_buffers(void **state)
{
    (void)state;
    add_ramp(add_site(&simulation,
                      "App.main;App.pack;java.util.zip.Deflater.<init>;deflateInit2_;zcalloc",
                      64 * KIB),
             0, 1, 100 * MIB);
    add_process("App.main;App.stage;java.nio.ByteBuffer.allocateDirect;Unsafe_AllocateMemory0",
                60 * MIB);
    explain();
    assert_finding("leak", "App.pack", "Deflaters");
    assert_finding("direct-buffers", "App.stage", "direct buffers");
}

static void tells_each_kind_of_unclosed_resource_by_its_frames(void **state)
{
    static const struct {
        const char *path, *rule, *function, *fix;
    } CASES[] = {
        {"App.pack;java.util.zip.Deflater.<init>;deflateInit2_", "unclosed-deflaters", "App.pack",
         "end() on each Deflater"},
        {"App.read;java.util.zip.Inflater.<init>;inflateInit2_", "unclosed-inflaters", "App.read",
         "end() on each Inflater"},
        {"App.grab;sun.misc.Unsafe.allocateMemory;Unsafe_AllocateMemory0", "unsafe-memory",
         "App.grab", "freeMemory"},
        {"Script.squeeze;deflateInit2_", "unclosed-zlib", "Script.squeeze", "deflateEnd"},
        {"main;scan;_IO_file_doallocate", "unclosed-files", "scan", "fclose"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int large = 0; large < 2; large++) {
            tear_down(state);
            set_up(state);
            add_process(CASES[i].path, large ? 60 * MIB : 10 * MIB);
            explain();
            assert_int_equal(findings.list.count, large);
        }
        assert_finding(CASES[i].rule, CASES[i].function, CASES[i].fix);
    }
}

static void points_to_the_mmap_heap_when_mappings_hold_most_of_what_is_resident(void **state)
{
    (void)state;
    struct process *process = add_process("main;load", 10 * MIB);
    set_vital(process, VITAL_RESIDENT, 400 * MIB, 0);
    set_vital(process, VITAL_MAPPINGS_RESIDENT, 300 * MIB, 0);
    explain();
    assert_finding("mappings", "", "300 MiB of the resident memory is in mappings");
    explain_selection((struct selection){.heaps = 1U << HEAP_MMAP});
    assert_null(finding_of("mappings"));

    set_vital(process, VITAL_MAPPINGS_RESIDENT, 150 * MIB, 0);
    explain();
    assert_null(finding_of("mappings"));
}

static void mappings_that_a_collector_has_emptied_are_put_down_to_it(void **state)
{
    (void)state;
    struct simulated_site *garbage = add_site(&simulation, "App.main;App.render", MIB);
    garbage->heap = HEAP_JAVA;
    add_ramp(garbage, 0, 0.5, 300 * MIB);
    add_ramp(garbage, 0.6, 0.6, -300 * MIB);
    struct process *process = add_process("main;load", 10 * MIB);
    set_vital(process, VITAL_RESIDENT, 400 * MIB, 0);
    set_vital(process, VITAL_MAPPINGS_RESIDENT, 300 * MIB, 0);
    explain();
    assert_finding("mappings", "", "the collector has emptied");
}

static void a_runtime_s_own_memory_gets_the_runtime_s_advice(void **state)
{
    (void)state;
    add_ramp(add_site(&simulation, "[JVM: class metadata]", 64 * KIB), 0, 1, 40 * MIB);
    set_vital(add_process("[JVM: threads]", 200 * MIB), VITAL_COLLECTED_AT, 0, 1e6);
    explain();
    assert_finding("leak", "[JVM: class metadata]", "MaxMetaspaceSize");
    assert_finding("hog", "[JVM: threads]", "thread pool with no bound");
    assert_int_equal(finding_of("hog")->severity, SEVERITY_NOTE);
}

static void a_compiler_that_warms_up_is_neither_a_leak_nor_the_leading_function(void **state)
{
    (void)state;
    struct simulated_site *compiler = add_site(&simulation, "[V8 compiler]", 64 * KIB);
    add_ramp(compiler, 0, 1, 30 * MIB);
    compiler->churn = 5000 * MIB;
    add_process("main;load", 20 * MIB);
    explain();
    assert_int_equal(findings.list.count, 0);
    assert_non_null(strstr(findings.remarks.items[1], "load allocates the most of the program's"));
    assert_non_null(strstr(findings.remarks.items[2], "The runtime allocates"));
}

static void a_compiler_that_grows_far_beyond_a_warm_up_leaks(void **state)
{
    (void)state;
    add_ramp(add_site(&simulation, "[V8 compiler]", 64 * KIB), 0, 1, 200 * MIB);
    add_process("main;load", MIB);
    explain();
    assert_finding("leak", "[V8 compiler]", "new Function");
}

static void a_leak_under_an_interpreter_is_looked_for_in_the_script(void **state)
{
    (void)state;
    add_ramp(add_site(&simulation, "run_script;join_strings", 64 * KIB), 0, 1, 50 * MIB);
    add_process("run_script", MIB);
    uint32_t python = profile_add_module(&profile, (struct module){.path = "/usr/bin/python3"});
    array_each(function, &profile.functions)
        function->module = python;
    explain();
    assert_finding("leak", "join_strings", "in the script");
}

static void native_churn_under_java_gets_advice_that_java_can_follow(void **state)
{
    (void)state;
    add_site(&simulation, "App.pack;deflateInit2_", 64 * KIB)->churn = 5000 * MIB;
    add_process("main;load", MIB);
    explain();
    assert_finding("churn", "App.pack", "reuse one compressor");
}

static void a_function_that_allocates_for_many_callers_is_a_wrapper(void **state)
{
    (void)state;
    char paths[10][40];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;user%zu;obtain", i);
        add_ramp(add_site(&simulation, paths[i], 4 * KIB * (double)(i + 1)), 0, 0.02, 4 * MIB);
    }
    add_process("main;build_index;obtain", 300 * MIB);
    explain();
    assert_finding("hog", "build_index", "holds");
}

static void a_constructor_that_a_container_calls_gives_way_to_the_container_s_owner(void **state)
{
    (void)state;
    add_process("main;std::thread::run;shop::Audit::record;std::make_shared<shop::Order>;shop::"
                "Order::Order;std::string::append",
                300 * MIB);
    explain();
    assert_finding("hog", "shop::Audit::record", "It is called from main.");
}

static void counters_become_rates_and_a_pause_stays_a_gap(void **state)
{
    (void)state;
    struct process *process = add_process("main;load", MIB);
    set_vital(process, VITAL_READ_BYTES, 5000, 1000);
    set_vital(process, VITAL_DISK_REQUESTS, 0, 50);
    set_vital(process, VITAL_DISK_WAIT, 0, 200000);
    for (size_t i = 11; i <= SECONDS; i++)
        process->vitals.items[i].time_us += 600000000;

    struct signal_series series = signal_series(process, SIGNAL_DISK_READ);
    assert_int_equal(series.points.count, SECONDS);
    for (size_t i = 0; i < series.points.count; i++)
        assert_true(i == 10 ? isnan(series.points.items[i].value)
                            : series.points.items[i].value == 1000);
    assert_float_equal(signal_at(process, SIGNAL_DISK_LATENCY, 5), 0.004, 1e-6);
    assert_true(isnan(signal_at(process, SIGNAL_SWAP_IN, INFINITY)));
    signal_series_free(&series);
}

static enum outcome outcome_of_late_abort(double asked, double churn)
{
    add_site(&simulation, "main;answer", 256 * KIB)->churn = churn;
    struct process *process = add_process("main;fill", 200 * MIB);
    process->ending = (struct ending){.kind = ENDING_SIGNALED, .code = SIGABRT};
    array_push(&process->shortages,
               (struct shortage){SECONDS / 2.0, SHORTAGE_ADDRESS_SPACE, NONE, asked, 210 * MIB,
                                 210 * MIB, 1, .allocated = 240 * MIB + churn / 2});
    return failure_of(&profile, process, INFINITY).outcome;
}

static void a_full_process_that_did_no_more_died_of_it_however_late_its_crash_is_seen(void **state)
{
    (void)state;
    assert_int_equal(outcome_of_late_abort(KIB, 0), OUTCOME_DIED);
    assert_int_equal(outcome_of_late_abort(KIB, 100 * MIB), OUTCOME_SURVIVED);
    assert_int_equal(outcome_of_late_abort(1024 * MIB, 0), OUTCOME_SURVIVED);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_the_rank_that_holds_four_times_the_median),
        TEST(a_rank_is_said_to_hold_only_what_has_outlived_a_collection),
        TEST(a_full_process_that_did_no_more_died_of_it_however_late_its_crash_is_seen),
        TEST(a_driver_is_not_compared_with_its_executors),
        TEST(names_the_rank_that_swaps_and_the_one_that_waits_on_its_disk),
        TEST(gives_the_time_until_a_leak_meets_the_container_s_limit),
        TEST(a_leak_leads_at_once_and_says_if_it_is_too_brief_to_rule_out_a_cache),
        TEST(growth_in_bursts_is_not_called_steady),
        TEST(undecided_growth_comes_before_the_volume_of_allocation),
        TEST(says_when_a_process_died_at_its_limit),
        TEST(a_death_by_a_signal_is_told_though_memory_had_no_part_in_it),
        TEST(charges_collection_time_to_what_was_allocated_meanwhile),
        TEST(looks_through_the_jdk_to_who_forgot_deflaters_and_kept_buffers),
        TEST(tells_each_kind_of_unclosed_resource_by_its_frames),
        TEST(points_to_the_mmap_heap_when_mappings_hold_most_of_what_is_resident),
        TEST(mappings_that_a_collector_has_emptied_are_put_down_to_it),
        TEST(a_runtime_s_own_memory_gets_the_runtime_s_advice),
        TEST(a_compiler_that_warms_up_is_neither_a_leak_nor_the_leading_function),
        TEST(a_compiler_that_grows_far_beyond_a_warm_up_leaks),
        TEST(a_leak_under_an_interpreter_is_looked_for_in_the_script),
        TEST(native_churn_under_java_gets_advice_that_java_can_follow),
        TEST(a_function_that_allocates_for_many_callers_is_a_wrapper),
        TEST(a_constructor_that_a_container_calls_gives_way_to_the_container_s_owner),
        TEST(counters_become_rates_and_a_pause_stays_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
