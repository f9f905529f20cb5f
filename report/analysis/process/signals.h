/* A process's vital signs as named series that can be drawn or exported: levels as they were read,
 * and counters turned into rates. */
#ifndef ANALYSIS_SIGNALS_H
#define ANALYSIS_SIGNALS_H

#include "report/profile/profile.h"

enum signal_id {
    SIGNAL_RESIDENT,
    SIGNAL_SWAPPED,
    SIGNAL_THREADS,
    SIGNAL_MINOR_FAULTS,
    SIGNAL_MAJOR_FAULTS,
    SIGNAL_USER_CPU,
    SIGNAL_SYSTEM_CPU,
    SIGNAL_VOLUNTARY_SWITCHES,
    SIGNAL_INVOLUNTARY_SWITCHES,
    SIGNAL_DISK_READ,
    SIGNAL_DISK_WRITTEN,
    SIGNAL_ALLOCATOR_USED,
    SIGNAL_ALLOCATOR_FREE,
    SIGNAL_GC_TIME,
    SIGNAL_GC_RATE,
    SIGNAL_RUNTIME_HEAP_USED,
    SIGNAL_RUNTIME_HEAP_LIMIT,
    SIGNAL_CGROUP_LIMIT,
    SIGNAL_CGROUP_USAGE,
    SIGNAL_MEMORY_PRESSURE,
    SIGNAL_HOST_AVAILABLE,
    SIGNAL_RUN_QUEUE,
    SIGNAL_SWAP_IN,
    SIGNAL_SWAP_OUT,
    SIGNAL_IO_WAIT,
    SIGNAL_DISK_LATENCY,
    SIGNAL_DISK_UTILISATION,
    SIGNAL_COUNT
};

enum signal_unit {
    MEASURED_IN_BYTES,
    MEASURED_IN_BYTES_PER_SECOND,
    MEASURED_IN_COUNT,
    MEASURED_IN_PER_SECOND,
    MEASURED_IN_RATIO, /* 1 is all of the time; for CPU time, one whole processor */
    MEASURED_IN_SECONDS,
};

struct signal_kind {
    const char *key;   /* for metrics and JSON, ending in its unit: "resident_bytes" */
    const char *label; /* for people: "Resident memory" */
    const char *group; /* "process", "runtime", "cgroup" or "host" */
    const char *help;  /* one sentence for a beginner */
    enum signal_unit unit;
};

const struct signal_kind *signal_kind(enum signal_id id);

/* "bytes", "bytes/s", "count", "1/s", "ratio" or "seconds". */
const char *signal_unit_name(enum signal_unit unit);

/* In seconds since the process's start. A level has since == time; a rate is the mean between the
 * two. A value of NAN is a gap, where nothing is known: never draw a line across it. */
struct signal_point {
    double since, time;
    double value;
};

/* In order of time. It neither starts nor ends with a gap, and is empty if nothing was read. */
struct signal_series {
    ARRAY(struct signal_point) points;
};

struct signal_series signal_series(const struct process *process, enum signal_id id);
void signal_series_free(struct signal_series *series);

/* The last value no later than `time` (INFINITY for the newest), or NAN. */
double signal_at(const struct process *process, enum signal_id id, double time);

/* A rate's mean, or a level's highest value, over the readings between two times; or NAN. */
double signal_over(const struct process *process, enum signal_id id, double from, double to);

#endif
