#include "preload/track/sources.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/descriptor.h"
#include "preload/track/mappings.h"

#include <limits.h>
#include <string.h>

enum { TEXT_LIMIT = 64 * 1024, AMPLE_DESCRIPTORS = 256 };

enum { PAGE_MAP = VITAL_SOURCE_COUNT };

/* The files stay open: each open would borrow the lowest free descriptor from under the host's
 * other threads, and a host that changes its root or user could not open them again. */
static struct source {
    struct descriptor file;
    bool is_missing;
} sources[PAGE_MAP + 1];

static char text[TEXT_LIMIT], cgroups[PATH_MAX], path[PATH_MAX];

/* Once the main thread has left by pthread_exit, /proc/self knows nothing of the memory. */
static bool asks_own_thread;

/* A list such as /proc/diskstats comes a page at a time. What does not fit ends at a whole line. */
static bool read_open_file(int file, char *buffer, size_t size)
{
    size_t held = 0;
    for (long got;
         held < size && (got = SYS(SYS_pread64, file, buffer + held, size - held, held)) > 0;)
        held += got;
    if (held == size) {
        const char *last_newline = memrchr(buffer, '\n', size);
        held = last_newline ? last_newline - buffer : 0;
    }
    buffer[held] = '\0';
    return held > 0;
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

static bool read_and_parse(unsigned source, const char *name, struct vitals *vitals)
{
    if (!read_file(name, text, sizeof text))
        return false;
    vitals_parse(source, text, vitals);
    return true;
}

static int open_source(unsigned source)
{
    if (source == PAGE_MAP)
        return sys_open(asks_own_thread ? "/proc/thread-self/pagemap" : "/proc/self/pagemap",
                        O_RDONLY, 0);
    bool is_cgroups = source >= SOURCE_CGROUP_LIMIT;
    if (is_cgroups && !cgroups[0])
        read_file("/proc/self/cgroup", cgroups, sizeof cgroups);
    unsigned steps = is_cgroups && source != SOURCE_PRESSURE
                         ? vitals_steps_to_limit(cgroups, path, sizeof path, read_and_parse)
                         : 0;
    bool is_threads = asks_own_thread && source == SOURCE_STATUS;
    if (!vitals_source_path(source, is_threads ? "/proc/thread-self" : "/proc/self", cgroups, path,
                            sizeof path))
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

static void forget(struct source *source)
{
    descriptor_close(&source->file);
    source->is_missing = false;
}

/* An open status that says nothing of the memory is that of a thread which has ended. */
static void read_status(struct vitals *vitals)
{
    read_source(SOURCE_STATUS, vitals);
    if (vitals_has(vitals, VITAL_RESIDENT) || sources[SOURCE_STATUS].is_missing)
        return;
    asks_own_thread = true;
    forget(&sources[SOURCE_STATUS]);
    read_source(SOURCE_STATUS, vitals);
}

void sources_read(struct vitals *vitals)
{
    read_usage(vitals);
    read_status(vitals);
    for (unsigned source = 0; source < COUNT_OF(sources); source++) {
        if (source != SOURCE_STATUS && source != SOURCE_STAT)
            read_source(source, vitals);
    }
}

void sources_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        forget(&sources[i]);
    cgroups[0] = '\0';
    asks_own_thread = false;
}
