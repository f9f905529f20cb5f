#include "preload/track/monitor.h"

#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/descriptor.h"
#include "preload/host/thread.h"
#include "preload/record/recorder.h"
#include "preload/track/allocator.h"
#include "preload/track/mappings.h"
#include "preload/track/profiler.h"

#include <limits.h>

enum {
    PERIOD_US = 1000 * 1000,
    SMALLEST_GROWTH = 16 << 20,
    TEXT_LIMIT = 32 * 1024,
    AMPLE_DESCRIPTORS = 256
};

enum { PAGE_MAP = VITAL_SOURCE_COUNT };

/* The files stay open: each open would borrow the lowest free descriptor from under the host's
 * other threads, and a host that changes its root or user could not open them again. */
static struct source {
    struct descriptor file;
    bool is_missing;
} sources[PAGE_MAP + 1];

static struct vitals reported;
static uint64_t due, due_above = SMALLEST_GROWTH;
static bool reading;

/* For the thread that has set `reading`. */
static char text[TEXT_LIMIT], cgroups[PATH_MAX], path[PATH_MAX];

static bool read_open_file(int file, char *buffer, size_t size)
{
    long got = SYS(SYS_pread64, file, buffer, size - 1, 0);
    buffer[GREATER(got, 0)] = '\0';
    return got > 0;
}

static bool read_file(const char *name, char *buffer, size_t size)
{
    int file = sys_open(name, O_RDONLY, 0);
    if (file < 0)
        return false;
    bool got = read_open_file(file, buffer, size);
    sys_close(file);
    return got;
}

/* How many steps up the tree of cgroups the lowest limit is. */
static unsigned steps_to_limit(void)
{
    uint64_t lowest = UINT64_MAX;
    unsigned best = 0, steps = 0;
    bool more = vitals_source_path(SOURCE_CGROUP_LIMIT, "", cgroups, path, sizeof path);
    for (; more; more = vitals_source_parent(path), steps++) {
        struct vitals found = {0};
        if (read_file(path, text, sizeof text))
            vitals_parse(SOURCE_CGROUP_LIMIT, text, &found);
        if (vitals_has(&found, VITAL_CGROUP_LIMIT) && found.value[VITAL_CGROUP_LIMIT] < lowest) {
            lowest = found.value[VITAL_CGROUP_LIMIT];
            best = steps;
        }
    }
    return best;
}

static int open_source(unsigned source)
{
    if (source == PAGE_MAP)
        return sys_open("/proc/self/pagemap", O_RDONLY, 0);
    bool is_cgroups = source >= SOURCE_CGROUP_LIMIT;
    if (is_cgroups && !cgroups[0])
        read_file("/proc/self/cgroup", cgroups, sizeof cgroups);
    unsigned steps = is_cgroups && source != SOURCE_PRESSURE ? steps_to_limit() : 0;
    if (!vitals_source_path(source, "/proc/self", cgroups, path, sizeof path))
        return -ENOENT;
    for (; steps > 0; steps--)
        vitals_source_parent(path);
    int file;
    do
        file = sys_open(path, O_RDONLY, 0);
    while (file == -ENOENT && vitals_source_parent(path));
    return file;
}

static void use_source(unsigned source, int file, struct vitals *vitals)
{
    if (source == PAGE_MAP)
        vitals_set(vitals, VITAL_MAPPINGS_RESIDENT, mappings_resident(file));
    else if (read_open_file(file, text, sizeof text))
        vitals_parse(source, text, vitals);
}

static void read_source(unsigned index, struct vitals *vitals)
{
    struct source *source = &sources[index];
    int file = descriptor_number(&source->file);
    if (file >= 0) {
        use_source(index, file, vitals);
        return;
    }
    file = source->is_missing ? -ENOENT : open_source(index);
    source->is_missing = file == -ENOENT || file == -EACCES;
    if (file < 0)
        return;
    use_source(index, file, vitals);
    if (sys_limit(RLIMIT_NOFILE) >= AMPLE_DESCRIPTORS)
        descriptor_keep(&source->file, file);
    else
        sys_close(file);
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + time.tv_usec;
}

/* Finer than /proc/self/stat, and it counts the switches of all threads. */
static void read_usage(struct vitals *vitals)
{
    struct rusage usage = {0};
    if (SYS(SYS_getrusage, RUSAGE_SELF, &usage) != 0)
        return;
    vitals_set(vitals, VITAL_MINOR_FAULTS, usage.ru_minflt);
    vitals_set(vitals, VITAL_MAJOR_FAULTS, usage.ru_majflt);
    vitals_set(vitals, VITAL_USER_TIME, microseconds(usage.ru_utime));
    vitals_set(vitals, VITAL_SYSTEM_TIME, microseconds(usage.ru_stime));
    vitals_set(vitals, VITAL_VOLUNTARY_SWITCHES, usage.ru_nvcsw);
    vitals_set(vitals, VITAL_INVOLUNTARY_SWITCHES, usage.ru_nivcsw);
}

static void gather(struct vitals *vitals, enum allocator_state allocator)
{
    *vitals = (struct vitals){0};
    read_usage(vitals);
    for (unsigned source = 0; source < COUNT_OF(sources); source++) {
        if (source != SOURCE_STAT)
            read_source(source, vitals);
    }
    if (vitals->value[VITAL_THREADS] > 0)
        vitals_set(vitals, VITAL_THREAD_STACKS,
                   (vitals->value[VITAL_THREADS] - 1) * threads_mean_stack());
    vitals_set(vitals, VITAL_PROFILER_MEMORY, pages_in_use());
    /* Allocators hold all their locks around a fork, and only their handlers release them. */
    if (allocator == ALLOCATOR_IS_IDLE && !this_thread.forking && !profiler_missed_a_fork())
        allocator_measure(vitals);

    uint64_t present = __atomic_load_n(&reported.present, __ATOMIC_ACQUIRE);
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (present >> vital & 1)
            vitals_set(vitals, vital, LOAD_RELAXED(reported.value[vital]));
    }
}

NOINLINE void monitor_record(enum allocator_state allocator)
{
    static struct vitals vitals;
    if (!recorder_is_saved() || __atomic_exchange_n(&reading, true, __ATOMIC_ACQUIRE))
        return;
    STORE_RELAXED(due, recorder_clock() + PERIOD_US);
    uint64_t live = recorder_live_bytes(), grown = live + GREATER(live / 4, SMALLEST_GROWTH);
    STORE_RELAXED(due_above, GREATER(due_above, grown));
    gather(&vitals, allocator);
    recorder_vitals(&vitals);
    /* A name can also be written to /proc, unseen. */
    threads_may_be_renamed();
    __atomic_store_n(&reading, false, __ATOMIC_RELEASE);
}

void monitor_poll(uint64_t now, enum allocator_state allocator)
{
    if (unlikely(now >= LOAD_RELAXED(due) || recorder_live_bytes() > LOAD_RELAXED(due_above)))
        monitor_record(allocator);
}

void monitor_report(enum vital vital, uint64_t value)
{
    STORE_RELAXED(reported.value[vital], value);
    __atomic_or_fetch(&reported.present, 1ULL << vital, __ATOMIC_RELEASE);
}

void monitor_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        descriptor_close(&sources[i].file);
        sources[i].is_missing = false;
    }
    reported.present = due = 0;
    due_above = SMALLEST_GROWTH;
    reading = false;
    cgroups[0] = '\0';
}
