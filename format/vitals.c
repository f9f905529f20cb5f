/* The files are those of proc(5), Documentation/admin-guide/iostats.rst and cgroup-v2.rst. */
#include "format/vitals.h"

#include "format/codec.h"
#include "format/text.h"

#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { KIB = 1024, MILLISECOND_US = 1000, CLOCK_TICK_US = 10000 };

/* The first version of cgroups writes "no limit" as a number just under 2^63. */
static const uint64_t NO_LIMIT = 1ULL << 62;

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* The start of a line's word, counted from 0, or the line's end if it has too few. */
static const char *word_at(const char *line, unsigned index)
{
    for (;; index--) {
        while (is_blank(*line))
            line++;
        if (index == 0)
            return line;
        while (*line && *line != '\n' && !is_blank(*line))
            line++;
    }
}

static uint64_t number_at(const char *line, unsigned index)
{
    const char *word = word_at(line, index);
    return scan_number(&word);
}

static void set_from_word(struct vitals *vitals, enum vital vital, const char *word, uint64_t unit)
{
    if (*word >= '0' && *word <= '9')
        vitals_set(vitals, vital, scan_number(&word) * unit);
}

static void set_from_line(struct vitals *vitals, enum vital vital, struct span text,
                          const char *label, uint64_t unit)
{
    const char *found = text.start, *end = found + text.size;
    for (; (found = memmem(found, end - found, label, strlen(label))); found++) {
        if (found == text.start || found[-1] == '\n') {
            set_from_word(vitals, vital, word_at(found + strlen(label), 0), unit);
            return;
        }
    }
}

static void parse_status(struct span text, struct vitals *vitals)
{
    set_from_line(vitals, VITAL_RESIDENT, text, "VmRSS:", KIB);
    set_from_line(vitals, VITAL_RESIDENT_PEAK, text, "VmHWM:", KIB);
    set_from_line(vitals, VITAL_RESIDENT_ANONYMOUS, text, "RssAnon:", KIB);
    set_from_line(vitals, VITAL_RESIDENT_FILES, text, "RssFile:", KIB);
    set_from_line(vitals, VITAL_RESIDENT_SHARED, text, "RssShmem:", KIB);
    set_from_line(vitals, VITAL_SWAPPED, text, "VmSwap:", KIB);
    set_from_line(vitals, VITAL_MAIN_STACK, text, "VmStk:", KIB);
    set_from_line(vitals, VITAL_THREADS, text, "Threads:", 1);
}

static void parse_stat(const char *text, struct vitals *vitals)
{
    /* Fields count from 1. The name may hold anything. It ends at the last parenthesis. */
    enum { NAME = 2, MINOR_FAULTS = 10, MAJOR_FAULTS = 12, USER_TIME = 14, SYSTEM_TIME = 15 };
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return;
    set_from_word(vitals, VITAL_MINOR_FAULTS, word_at(name_end, MINOR_FAULTS - NAME), 1);
    set_from_word(vitals, VITAL_MAJOR_FAULTS, word_at(name_end, MAJOR_FAULTS - NAME), 1);
    set_from_word(vitals, VITAL_USER_TIME, word_at(name_end, USER_TIME - NAME), CLOCK_TICK_US);
    set_from_word(vitals, VITAL_SYSTEM_TIME, word_at(name_end, SYSTEM_TIME - NAME), CLOCK_TICK_US);
}

static void parse_host_stat(const char *text, struct vitals *vitals)
{
    /* The guest times that follow are part of the first two already. */
    enum { IO_WAIT = 5, STEAL = 8 };
    if (!after_prefix(text, "cpu "))
        return;
    uint64_t total = 0;
    for (unsigned state = 1; state <= STEAL; state++)
        total += number_at(text, state);
    vitals_set(vitals, VITAL_HOST_CPU_TIME, total * CLOCK_TICK_US);
    set_from_word(vitals, VITAL_HOST_IO_WAIT, word_at(text, IO_WAIT), CLOCK_TICK_US);
}

/* Partitions, and devices built on other disks or on memory, would count requests twice. */
static bool is_whole_disk(const char *name)
{
    size_t size = strcspn(name, " \n");
    if (after_prefix(name, "nvme") || after_prefix(name, "mmcblk"))
        return !memchr(name, 'p', size);
    if (after_prefix(name, "sd") || after_prefix(name, "vd") || after_prefix(name, "xvd") ||
        after_prefix(name, "hd"))
        return name[size - 1] > '9';
    return false;
}

static void parse_diskstats(const char *text, struct vitals *vitals)
{
    enum { NAME = 2, READS = 3, READ_TIME = 6, WRITES = 7, WRITE_TIME = 10, BUSY_TIME = 12 };
    uint64_t requests = 0, wait = 0, busiest = 0, disks = 0;
    for (const char *line = text; line; line = next_line(line)) {
        if (!is_whole_disk(word_at(line, NAME)))
            continue;
        disks++;
        requests += number_at(line, READS) + number_at(line, WRITES);
        wait += number_at(line, READ_TIME) + number_at(line, WRITE_TIME);
        if (number_at(line, BUSY_TIME) > busiest)
            busiest = number_at(line, BUSY_TIME);
    }
    if (disks == 0)
        return;
    vitals_set(vitals, VITAL_DISK_REQUESTS, requests);
    vitals_set(vitals, VITAL_DISK_WAIT, wait * MILLISECOND_US);
    vitals_set(vitals, VITAL_DISK_BUSY, busiest * MILLISECOND_US);
}

/* The first version of cgroups has a group's own figures, and then those with its descendants'. */
static void parse_cgroup_stat(struct span text, struct vitals *vitals)
{
    struct vitals active = {0}, inactive = {0};
    set_from_line(&active, VITAL_CGROUP_CACHE, text, "active_file ", 1);
    set_from_line(&active, VITAL_CGROUP_CACHE, text, "total_active_file ", 1);
    set_from_line(&inactive, VITAL_CGROUP_CACHE, text, "inactive_file ", 1);
    set_from_line(&inactive, VITAL_CGROUP_CACHE, text, "total_inactive_file ", 1);
    if (active.present && inactive.present)
        vitals_set(vitals, VITAL_CGROUP_CACHE,
                   active.value[VITAL_CGROUP_CACHE] + inactive.value[VITAL_CGROUP_CACHE]);
}

void vitals_parse(unsigned source, const char *text, struct vitals *vitals)
{
    enum { LOADAVG_RUNNABLE = 3 };
    const char *total;
    struct span lines = span_of(text);
    switch (source) {
    case SOURCE_STATUS:
        parse_status(lines, vitals);
        break;
    case SOURCE_STAT:
        parse_stat(text, vitals);
        break;
    case SOURCE_IO:
        set_from_line(vitals, VITAL_READ_BYTES, lines, "read_bytes:", 1);
        set_from_line(vitals, VITAL_WRITTEN_BYTES, lines, "write_bytes:", 1);
        break;
    case SOURCE_MEMINFO:
        set_from_line(vitals, VITAL_HOST_MEMORY, lines, "MemTotal:", KIB);
        set_from_line(vitals, VITAL_HOST_AVAILABLE, lines, "MemAvailable:", KIB);
        break;
    case SOURCE_LOADAVG:
        set_from_word(vitals, VITAL_HOST_RUN_QUEUE, word_at(text, LOADAVG_RUNNABLE), 1);
        break;
    case SOURCE_VMSTAT:
        set_from_line(vitals, VITAL_HOST_SWAPPED_IN, lines, "pswpin ", getpagesize());
        set_from_line(vitals, VITAL_HOST_SWAPPED_OUT, lines, "pswpout ", getpagesize());
        set_from_line(vitals, VITAL_HOST_OOM_KILLS, lines, "oom_kill ", 1);
        break;
    case SOURCE_HOST_STAT:
        parse_host_stat(text, vitals);
        break;
    case SOURCE_DISKSTATS:
        parse_diskstats(text, vitals);
        break;
    case SOURCE_CGROUP_LIMIT:
        if (number_at(text, 0) < NO_LIMIT)
            set_from_word(vitals, VITAL_CGROUP_LIMIT, text, 1);
        break;
    case SOURCE_CGROUP_USAGE:
        set_from_word(vitals, VITAL_CGROUP_USAGE, text, 1);
        break;
    case SOURCE_CGROUP_STAT:
        parse_cgroup_stat(lines, vitals);
        break;
    case SOURCE_CGROUP_EVENTS:
        set_from_line(vitals, VITAL_CGROUP_OOM_KILLS, lines, "oom_kill ", 1);
        break;
    case SOURCE_PRESSURE:
        if (after_prefix(text, "some ") && (total = strstr(text, "total=")))
            set_from_word(vitals, VITAL_MEMORY_STALL, total + strlen("total="), 1);
        break;
    default:
        break;
    }
}

/* What follows `marker` on a line of /proc/PID/cgroup, or NULL. */
static const char *cgroup_after(const char *cgroups, const char *marker)
{
    for (const char *line = cgroups; line; line = next_line(line)) {
        const char *path = after_prefix(line + strspn(line, "0123456789"), marker);
        if (path)
            return path;
    }
    return NULL;
}

const char *vitals_memory_cgroup(const char *cgroups)
{
    const char *line = cgroup_after(cgroups, ":memory:") ?: cgroup_after(cgroups, "::");
    while (line && line > cgroups && line[-1] != '\n')
        line--;
    return line;
}

static bool cgroup_file(unsigned source, const char *cgroups, struct fixed_text *path)
{
    const char *first_version = cgroup_after(cgroups, ":memory:");
    const char *group = first_version ? first_version : cgroup_after(cgroups, "::");
    /* A group outside the reader's cgroup namespace is not in the tree that it has mounted. */
    if (group && (after_prefix(group, "/../") || after_prefix(group, "/..\n")))
        group = NULL;
    if (source == SOURCE_PRESSURE && (first_version || !group)) {
        append(path, "/proc/pressure/memory");
        return true;
    }
    if (!group)
        return false;
    size_t size = strcspn(group, "\n");
    append(path, first_version ? CGROUP_ROOT "/memory" : CGROUP_ROOT);
    append_sized(path, group, size > 1 ? size : 0);
    if (source == SOURCE_CGROUP_LIMIT)
        append(path, first_version ? "/memory.limit_in_bytes" : "/memory.max");
    else if (source == SOURCE_CGROUP_USAGE)
        append(path, first_version ? "/memory.usage_in_bytes" : "/memory.current");
    else if (source == SOURCE_CGROUP_STAT)
        append(path, "/memory.stat");
    else if (source == SOURCE_CGROUP_EVENTS)
        append(path, first_version ? "/memory.oom_control" : "/memory.events");
    else
        append(path, "/memory.pressure");
    return true;
}

bool vitals_source_path(unsigned source, const char *process, const char *cgroups, char *path,
                        size_t size)
{
    static const char *const files[] = {
        [SOURCE_STATUS] = "/status",
        [SOURCE_STAT] = "/stat",
        [SOURCE_IO] = "/io",
        [SOURCE_MEMINFO] = "/proc/meminfo",
        [SOURCE_LOADAVG] = "/proc/loadavg",
        [SOURCE_VMSTAT] = "/proc/vmstat",
        [SOURCE_HOST_STAT] = "/proc/stat",
        [SOURCE_DISKSTATS] = "/proc/diskstats",
    };
    struct fixed_text text = fixed_text_in(path, size);
    if (source >= SOURCE_CGROUP_LIMIT)
        return source < VITAL_SOURCE_COUNT && cgroup_file(source, cgroups, &text) && !text.cut;
    if (source <= SOURCE_IO)
        append(&text, process);
    append(&text, files[source]);
    return !text.cut;
}

bool vitals_source_parent(char *path)
{
    char *file = strrchr(path, '/');
    if (!after_prefix(path, CGROUP_ROOT "/") || file == path + strlen(CGROUP_ROOT))
        return false;
    memmove(memrchr(path, '/', file - path), file, strlen(file) + 1);
    return true;
}

static bool read_source(struct vitals_walk *walk, unsigned source, struct vitals *vitals)
{
    const char *text = walk->read(walk->path);
    if (text)
        vitals_parse(source, text, vitals);
    return text;
}

static bool find_source(struct vitals_walk *walk, unsigned source)
{
    return vitals_source_path(source, source == SOURCE_STATUS ? walk->thread : walk->process,
                              walk->cgroups, walk->path, sizeof walk->path);
}

/* How many steps up the tree of cgroups the lowest limit is; 0 if there is none. */
static unsigned steps_to_limit(struct vitals_walk *walk)
{
    uint64_t lowest = UINT64_MAX;
    unsigned best = 0;
    bool more = find_source(walk, SOURCE_CGROUP_LIMIT);
    for (unsigned steps = 0; more; more = vitals_source_parent(walk->path), steps++) {
        struct vitals found = {0};
        read_source(walk, SOURCE_CGROUP_LIMIT, &found);
        if (vitals_has(&found, VITAL_CGROUP_LIMIT) && found.value[VITAL_CGROUP_LIMIT] < lowest) {
            lowest = found.value[VITAL_CGROUP_LIMIT];
            best = steps;
        }
    }
    return best;
}

static const char *read_in(struct vitals_walk *walk, const char *folder, const char *name)
{
    struct fixed_text path = fixed_text_in(walk->path, sizeof walk->path);
    append(&path, folder);
    append(&path, name);
    return walk->read(walk->path);
}

void vitals_read(struct vitals_walk *walk, unsigned sources, struct vitals *vitals)
{
    struct fixed_text cgroups = fixed_text_in(walk->cgroups, sizeof walk->cgroups);
    append(&cgroups, read_in(walk, walk->process, "/cgroup") ?: "");
    unsigned limit_steps = steps_to_limit(walk);
    for (unsigned source = 0; source < VITAL_SOURCE_COUNT; source++) {
        bool more = sources >> source & 1 && find_source(walk, source);
        bool is_of_limit = source >= SOURCE_CGROUP_LIMIT && source <= SOURCE_CGROUP_STAT;
        for (unsigned steps = is_of_limit ? limit_steps : 0; more && steps > 0; steps--)
            more = vitals_source_parent(walk->path);
        while (more && !read_source(walk, source, vitals))
            more = vitals_source_parent(walk->path);
    }
}

void vitals_read_rollup(struct vitals_walk *walk, struct vitals *vitals)
{
    struct span text = span_of(read_in(walk, walk->thread, "/smaps_rollup") ?: "");
    set_from_line(vitals, VITAL_HUGE_PAGES, text, "AnonHugePages:", KIB);
    set_from_line(vitals, VITAL_LAZILY_FREED, text, "LazyFree:", KIB);
}
