#include "preload/track/sources.h"

#include "format/memory_files.h"
#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/hash.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/host/lineage.h"
#include "preload/record/recorder.h"
#include "preload/track/extents.h"

#include <string.h>

/* Once the main thread has left by pthread_exit, /proc/self knows nothing of the memory. */
#define OWN_THREAD "/proc/thread-self"

enum { FIRST_TEXT_SIZE = 8 * 1024, TEXT_LIMIT = 64 * 1024, QUICK_PAGE_ENTRIES = 8 * 1024 };

/* A reading looks at so many, at about 2 µs each, and the next one goes on from there. */
enum { DESCRIPTORS_AT_ONCE = 1024, DESCRIPTORS_AT_EXIT = 16 * 1024 };

static char *text;
static size_t text_size;
static struct vitals_walk walk;
static struct memory_files memory_files;
static bool is_out_of_descriptors;
static uint64_t cgroup_hash, cgroup_facts;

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

/* Under a new root it could be anything. */
static const char *read_file(const char *name)
{
    int file = sys_open(name, O_RDONLY | O_NONBLOCK, 0);
    is_out_of_descriptors = file == -EMFILE;
    if (file < 0)
        return NULL;
    size_t size = read_open_file(file);
    sys_close(file);
    if (size == 0)
        return NULL;
    text[size] = '\0';
    return text;
}

/* smaps_rollup walks every entry of the page tables, at about 0.1 µs each. There are no more of
 * those than pages, nor than faults unless they were inherited. It is read when they are few, and
 * it has something to tell: more is resident than small pages explain, or some were freed. */
static bool wants_rollup(const struct vitals *vitals)
{
    uint64_t pages = vitals->value[VITAL_RESIDENT] / sys_page_size();
    uint64_t anonymous = vitals->value[VITAL_RESIDENT_ANONYMOUS] / sys_page_size();
    uint64_t faults = vitals->value[VITAL_MINOR_FAULTS] + vitals->value[VITAL_MAJOR_FAULTS];
    uint64_t entries = lineage.was_forked ? pages : LESSER(pages, faults + pages - anonymous);
    return entries <= QUICK_PAGE_ENTRIES &&
           (extents_were_advised() || (anonymous > faults && !lineage.was_forked));
}

static void count_memory_files(struct vitals *vitals, bool is_last)
{
    memory_files.call = sys_call;
    if (is_last)
        memory_files_restart(&memory_files);
    memory_files_count(&memory_files, &walk, is_last ? DESCRIPTORS_AT_EXIT : DESCRIPTORS_AT_ONCE,
                       vitals);
}

struct request {
    struct vitals *vitals;
    bool is_last;
};

static long read_files(void *argument)
{
    const struct request *request = argument;
    struct vitals *vitals = request->vitals;
    walk.process = "/proc/self";
    walk.thread = OWN_THREAD;
    walk.read = read_file;
    vitals_read(&walk, ALL_SOURCES & ~(1U << SOURCE_STAT), vitals);
    if (is_out_of_descriptors)
        return -EMFILE;
    if (vitals_has(vitals, VITAL_THREADS))
        vitals->value[VITAL_THREADS] -= errand_has_own_thread();
    if (wants_rollup(vitals))
        vitals_read_rollup(&walk, vitals);
    count_memory_files(vitals, request->is_last);

    int page_map = sys_open(OWN_THREAD "/pagemap", O_RDONLY | O_NONBLOCK, 0);
    if (page_map >= 0) {
        extents_survey(page_map, request->is_last, vitals);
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

/* A process seldom moves to another group, and one that keeps moving must not fill its file. */
static void record_cgroup(void)
{
    enum { MOST_MOVES = 4 };
    const char *line = vitals_memory_cgroup(walk.cgroups);
    if (!line || cgroup_facts == MOST_MOVES)
        return;
    struct fixed_text fact = fixed_text_in(walk.path, sizeof walk.path);
    append_sized(&fact, line, strcspn(line, "\n"));
    uint64_t hash = 0;
    for (size_t i = 0; i < fact.size; i++)
        hash = hash_add(hash, walk.path[i]);
    if (cgroup_facts > 0 && hash == cgroup_hash)
        return;
    cgroup_hash = hash;
    cgroup_facts++;
    recorder_fact(FACT_CGROUP, walk.path);
}

void sources_read(struct vitals *vitals, bool is_last)
{
    read_usage(vitals);
    run_errand(read_files, &(struct request){vitals, is_last});
    record_cgroup();
}

void sources_forget(void)
{
    memory_files_restart(&memory_files);
    text = NULL;
    text_size = cgroup_facts = 0;
}
