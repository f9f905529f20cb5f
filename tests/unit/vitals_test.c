/* The texts follow proc(5) and the kernel's cgroup documentation. */
#include "format/vitals.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct vitals parsed(enum vital_source source, const char *text)
{
    struct vitals vitals = {0};
    vitals_parse(source, text, &vitals);
    return vitals;
}

static void a_name_cannot_pass_for_a_figure(void **state)
{
    (void)state;
    struct vitals stat =
        parsed(SOURCE_STAT, "7 (a) S 9 (b c) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17\n");
    assert_int_equal(stat.value[VITAL_MINOR_FAULTS], 10);
    assert_int_equal(stat.value[VITAL_MAJOR_FAULTS], 12);
    assert_int_equal(stat.value[VITAL_USER_TIME], 140000);
    assert_int_equal(stat.value[VITAL_SYSTEM_TIME], 150000);

    struct vitals status = parsed(SOURCE_STATUS, "Name:\tVmRSS: 1\nVmRSS:\t     200 kB\n");
    assert_int_equal(status.value[VITAL_RESIDENT], 204800);
    assert_false(vitals_has(&status, VITAL_SWAPPED));
}

static void guest_time_is_not_counted_twice(void **state)
{
    (void)state;
    struct vitals host = parsed(SOURCE_HOST_STAT, "cpu  1 2 3 4 5 6 7 8 100 200\ncpu0 1 1 1\n");
    assert_int_equal(host.value[VITAL_HOST_CPU_TIME], 360000);
    assert_int_equal(host.value[VITAL_HOST_IO_WAIT], 50000);
}

static void only_whole_disks_count(void **state)
{
    (void)state;
    struct vitals disks = parsed(SOURCE_DISKSTATS, "   8  0 sda 1 0 0 10 2 0 0 20 0 7 0\n"
                                                   "   8  1 sda1 1 0 0 10 2 0 0 20 0 7 0\n"
                                                   " 259  0 nvme0n1 4 0 0 40 8 0 0 80 0 9 0\n"
                                                   " 259  1 nvme0n1p1 4 0 0 40 8 0 0 80 0 9 0\n"
                                                   " 253  0 dm-0 5 0 0 50 5 0 0 50 0 99 0\n");
    assert_int_equal(disks.value[VITAL_DISK_REQUESTS], 15);
    assert_int_equal(disks.value[VITAL_DISK_WAIT], 150000);
    assert_int_equal(disks.value[VITAL_DISK_BUSY], 9000);
}

static void no_limit_is_a_gap_in_both_versions(void **state)
{
    (void)state;
    assert_int_equal(parsed(SOURCE_CGROUP_LIMIT, "max\n").present, 0);
    assert_int_equal(parsed(SOURCE_CGROUP_LIMIT, "9223372036854771712\n").present, 0);
    assert_int_equal(parsed(SOURCE_CGROUP_LIMIT, "4096\n").value[VITAL_CGROUP_LIMIT], 4096);
}

static const char *path_of(enum vital_source source, const char *cgroups)
{
    static char path[128];
    return vitals_source_path(source, "/proc/self", cgroups, path, sizeof path) ? path : "none";
}

static void a_group_is_found_in_the_version_that_controls_memory(void **state)
{
    (void)state;
    const char *both = "5:cpu:/other\n4:memory:/a b\n0::/other\n";
    assert_string_equal(path_of(SOURCE_CGROUP_LIMIT, both),
                        "/sys/fs/cgroup/memory/a b/memory.limit_in_bytes");
    assert_string_equal(path_of(SOURCE_PRESSURE, both), "/proc/pressure/memory");
    assert_string_equal(path_of(SOURCE_CGROUP_USAGE, "0::/\n"), "/sys/fs/cgroup/memory.current");
    assert_string_equal(path_of(SOURCE_PRESSURE, "0::/a\n"), "/sys/fs/cgroup/a/memory.pressure");
}

static void a_group_outside_the_namespace_has_no_files(void **state)
{
    (void)state;
    assert_string_equal(path_of(SOURCE_CGROUP_LIMIT, "0::/../sibling\n"), "none");
    assert_string_equal(path_of(SOURCE_CGROUP_USAGE, "0::/..\n"), "none");
    assert_string_equal(path_of(SOURCE_PRESSURE, "0::/../sibling\n"), "/proc/pressure/memory");
}

static const char *cgroup_of_process;

static const char *read_mock_file(const char *path)
{
    static const char *const files[][2] = {
        {"/sys/fs/cgroup/pod/memory.max", "1000\n"},
        {"/sys/fs/cgroup/pod/memory.current", "900\n"},
        {"/sys/fs/cgroup/pod/app/memory.max", "2000\n"},
        {"/sys/fs/cgroup/pod/app/memory.current", "500\n"},
        {"/sys/fs/cgroup/free/app/memory.max", "max\n"},
        {"/sys/fs/cgroup/free/app/memory.current", "70\n"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (strcmp(path, files[i][0]) == 0)
            return files[i][1];
    }
    return strcmp(path, "/proc/7/cgroup") == 0 ? cgroup_of_process : NULL;
}

static struct vitals vitals_in(const char *cgroup)
{
    static struct vitals_walk walk = {
        .process = "/proc/7", .thread = "/proc/7", .read = read_mock_file};
    struct vitals vitals = {0};
    cgroup_of_process = cgroup;
    vitals_read(&walk, ALL_SOURCES, &vitals);
    return vitals;
}

static void the_lowest_limit_may_be_that_of_an_ancestor(void **state)
{
    (void)state;
    struct vitals limited = vitals_in("0::/pod/app/task\n"),
                  unlimited = vitals_in("0::/free/app\n");
    assert_int_equal(limited.value[VITAL_CGROUP_LIMIT], 1000);
    assert_int_equal(limited.value[VITAL_CGROUP_USAGE], 900);
    assert_false(vitals_has(&unlimited, VITAL_CGROUP_LIMIT));
    assert_int_equal(unlimited.value[VITAL_CGROUP_USAGE], 70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pass_for_a_figure),
        cmocka_unit_test(guest_time_is_not_counted_twice),
        cmocka_unit_test(only_whole_disks_count),
        cmocka_unit_test(no_limit_is_a_gap_in_both_versions),
        cmocka_unit_test(a_group_is_found_in_the_version_that_controls_memory),
        cmocka_unit_test(a_group_outside_the_namespace_has_no_files),
        cmocka_unit_test(the_lowest_limit_may_be_that_of_an_ancestor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
