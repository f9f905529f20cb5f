/* The vital signs of a process and its machine at one moment. The library reads them from inside,
 * and the command can read them from outside, with the same parsers. Nothing here allocates. */
#ifndef FORMAT_VITALS_H
#define FORMAT_VITALS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers are part of the format: add at the end. Sizes are bytes and times microseconds.
 * A counter (+) only grows, so the difference of two readings gives a rate. */
enum vital {
    VITAL_RESIDENT,
    VITAL_RESIDENT_PEAK,
    VITAL_RESIDENT_ANONYMOUS,
    VITAL_RESIDENT_FILES,
    VITAL_RESIDENT_SHARED,
    VITAL_SWAPPED,
    VITAL_THREADS,
    VITAL_MAIN_STACK,
    VITAL_MINOR_FAULTS,         /* + */
    VITAL_MAJOR_FAULTS,         /* + */
    VITAL_USER_TIME,            /* + */
    VITAL_SYSTEM_TIME,          /* + */
    VITAL_VOLUNTARY_SWITCHES,   /* + */
    VITAL_INVOLUNTARY_SWITCHES, /* + */
    VITAL_READ_BYTES,           /* + from disks */
    VITAL_WRITTEN_BYTES,        /* + to disks */

    VITAL_HOST_MEMORY,
    VITAL_HOST_AVAILABLE,
    VITAL_HOST_RUN_QUEUE,
    VITAL_HOST_SWAPPED_IN,  /* + */
    VITAL_HOST_SWAPPED_OUT, /* + */
    VITAL_HOST_CPU_TIME,    /* + of all processors in all states, idle too */
    VITAL_HOST_IO_WAIT,     /* + the part of that spent waiting for a disk */
    VITAL_DISK_REQUESTS,    /* + finished, on all whole disks */
    VITAL_DISK_WAIT,        /* + time that those took; over the requests, it is the latency */
    VITAL_DISK_BUSY,        /* + of the disk that has been busiest; over time, the utilisation */

    VITAL_CGROUP_LIMIT, /* absent when there is none */
    VITAL_CGROUP_USAGE,
    VITAL_MEMORY_STALL, /* + time that some task of the cgroup, or else the host, awaited memory */

    VITAL_ALLOCATOR_USED, /* the allocator's own figures; absent when asking could be slow */
    VITAL_ALLOCATOR_FREE,
    VITAL_ALLOCATOR_ARENAS,  /* glibc's, estimated from the threads and its limit */
    VITAL_MAPPINGS_RESIDENT, /* of the mmap heap, less the allocator's mappings; estimated */
    VITAL_THREAD_STACKS,     /* resident stacks of the threads but the first; estimated */
    VITAL_PROFILER_MEMORY,

    VITAL_GC_TIME,  /* + of a runtime's collector */
    VITAL_GC_COUNT, /* + */
    VITAL_RUNTIME_HEAP_USED,
    VITAL_RUNTIME_HEAP_LIMIT,
    VITAL_RUNTIME_HEAP_KEPT,    /* in use after the last collection of the whole heap */
    VITAL_COLLECTED_AT,         /* when that collection's deaths had been recorded; 0 before any */
    VITAL_COLLECTIONS_ANSWERED, /* the last of the command's requests for one that was carried out
                                 */

    VITAL_CGROUP_CACHE,     /* the part of its usage that is files, which the kernel can drop */
    VITAL_CGROUP_OOM_KILLS, /* + of processes in the process's own group, whatever the limit */
    VITAL_HOST_OOM_KILLS,   /* + in any group */

    VITAL_HUGE_PAGES,   /* these two are parts of what is resident */
    VITAL_LAZILY_FREED, /* by MADV_FREE: the kernel takes it back when it needs to */

    VITAL_MEMORY_FILES, /* format/memory_files.h; what is mapped of them is resident too */

    VITAL_RUNTIME_HEAP_COMMITTED, /* mapped for it, in use or not */

    VITAL_COUNT
};

struct vitals {
    uint64_t time_us;
    uint64_t present; /* a bit for each vital; a missing one is a gap, not zero */
    uint64_t value[VITAL_COUNT];
};

static inline bool vitals_has(const struct vitals *vitals, enum vital vital)
{
    return vitals->present >> vital & 1;
}

static inline void vitals_set(struct vitals *vitals, enum vital vital, uint64_t value)
{
    vitals->present |= 1ULL << vital;
    vitals->value[vital] = value;
}

enum vital_source {
    SOURCE_STATUS,
    SOURCE_STAT,
    SOURCE_IO,
    SOURCE_MEMINFO,
    SOURCE_LOADAVG,
    SOURCE_VMSTAT,
    SOURCE_HOST_STAT,
    SOURCE_DISKSTATS,
    SOURCE_CGROUP_LIMIT,
    SOURCE_CGROUP_USAGE,
    SOURCE_CGROUP_STAT,
    SOURCE_CGROUP_EVENTS,
    SOURCE_PRESSURE,
    VITAL_SOURCE_COUNT
};

/* The line of a "cgroup" file that names the group for memory, up to its newline; or NULL. */
const char *vitals_memory_cgroup(const char *cgroups);

/* Writes the path of one of the files that vitals come from, or returns false if there is none.
 * `process` is "/proc/self" or "/proc/PID", and `cgroups` the text of its "cgroup" file. */
bool vitals_source_path(unsigned source, const char *process, const char *cgroups, char *path,
                        size_t size);

/* Turns the path of a cgroup's file into that of its parent's, or returns false if there is none.
 * A limit may be set on any ancestor, and a container sees only the top of the tree. */
bool vitals_source_parent(char *path);

/* Sets the vitals that this source's text gives. */
void vitals_parse(unsigned source, const char *text, struct vitals *vitals);

enum { ALL_SOURCES = (1 << VITAL_SOURCE_COUNT) - 1 };

struct vitals_walk {
    const char *process, *thread; /* folders in /proc; the memory is read from the second */
    const char *(*read)(const char *path);  /* a file's text until the next call, or NULL */
    char cgroups[PATH_MAX], path[PATH_MAX]; /* room to work in */
};

/* Sets what can be had from these sources, a bit for each. The cgroup is the one with the lowest
 * limit among the process's own and its ancestors. */
void vitals_read(struct vitals_walk *walk, unsigned sources, struct vitals *vitals);

/* Adds the huge and the lazily freed pages. It takes about 25 ms for each resident GiB. */
void vitals_read_rollup(struct vitals_walk *walk, struct vitals *vitals);

#endif
