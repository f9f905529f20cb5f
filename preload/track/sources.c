#include "preload/track/sources.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/track/mappings.h"

#include <limits.h>
#include <string.h>

/* Once the main thread has left by pthread_exit, /proc/self knows nothing of the memory. */
#define OWN_THREAD "/proc/thread-self"

enum { FIRST_TEXT_SIZE = 8 * 1024, TEXT_LIMIT = 64 * 1024 };

static char *text;
static size_t text_size;
static char cgroups[PATH_MAX], path[PATH_MAX];

/* A list such as /proc/diskstats comes a page at a time. What does not fit ends at a whole line. */
static size_t read_open_file(int file)
{
    size_t held = 0;
    for (long got = 1; got > 0; held += GREATER(got, 0)) {
        if (held + 1 >= text_size &&
            (text_size >= TEXT_LIMIT ||
             !pages_reserve(&text, &text_size, GREATER(text_size + 1, FIRST_TEXT_SIZE), 1))) {
            const char *last_newline = memrchr(text, '\n', held);
            return last_newline ? last_newline - text : 0;
        }
        got = SYS(SYS_pread64, file, text + held, text_size - held - 1, held);
    }
    return held;
}

/* Into `text`. Returns its size or a negative errno. Under a new root it could be anything. */
static long read_file(const char *name)
{
    int file = sys_open(name, O_RDONLY | O_NONBLOCK, 0);
    if (file < 0)
        return file;
    size_t size = read_open_file(file);
    sys_close(file);
    if (size > 0)
        text[size] = '\0';
    return (long)size;
}

static bool read_and_parse(unsigned source, const char *name, struct vitals *vitals)
{
    if (read_file(name) <= 0)
        return false;
    vitals_parse(source, text, vitals);
    return true;
}

static void read_source(unsigned source, unsigned steps_to_limit, struct vitals *vitals)
{
    bool more = vitals_source_path(source, source == SOURCE_STATUS ? OWN_THREAD : "/proc/self",
                                   cgroups, path, sizeof path);
    bool is_of_limit = source == SOURCE_CGROUP_LIMIT || source == SOURCE_CGROUP_USAGE;
    for (unsigned steps = is_of_limit ? steps_to_limit : 0; more && steps > 0; steps--)
        more = vitals_source_parent(path);
    while (more && !read_and_parse(source, path, vitals))
        more = vitals_source_parent(path);
}

static long read_files(void *argument)
{
    struct vitals *vitals = argument;
    long size = read_file("/proc/self/cgroup");
    if (size == -EMFILE)
        return size;
    struct fixed_text groups = fixed_text_in(cgroups, sizeof cgroups);
    append(&groups, size > 0 ? text : "");
    unsigned steps = vitals_steps_to_limit(cgroups, path, sizeof path, read_and_parse);
    for (unsigned source = 0; source < VITAL_SOURCE_COUNT; source++) {
        if (source != SOURCE_STAT)
            read_source(source, steps, vitals);
    }
    if (vitals_has(vitals, VITAL_THREADS))
        vitals->value[VITAL_THREADS] -= errand_has_own_thread();

    int page_map = sys_open(OWN_THREAD "/pagemap", O_RDONLY | O_NONBLOCK, 0);
    if (page_map >= 0) {
        vitals_set(vitals, VITAL_MAPPINGS_RESIDENT, mappings_resident(page_map));
        sys_close(page_map);
    }
    return 0;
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

void sources_read(struct vitals *vitals)
{
    read_usage(vitals);
    run_errand(read_files, vitals);
}

void sources_forget(void)
{
    text = NULL;
    text_size = 0;
}
