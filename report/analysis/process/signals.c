#include "report/analysis/process/signals.h"

#include <math.h>

/* Readings come every few seconds at the least, unless the process idles. */
static const double LONGEST_PAUSE = 30;

/* Counters advance in steps of 10 ms, so a rate over less than this is mostly rounding. */
static const double SHORTEST_SPAN = 0.2;

/* What a counter's increase is divided by, when that is not another counter's. */
enum { LEVEL = -1, PER_TIME = -2 };

struct signal {
    struct signal_kind kind;
    enum vital vital;
    int divisor;
    double scale;
};

static const struct signal SIGNALS[SIGNAL_COUNT] = {
    [SIGNAL_RESIDENT] = {{"resident_bytes", "Resident memory", "process",
                          "The memory that the process has in RAM (RSS).", MEASURED_IN_BYTES},
                         VITAL_RESIDENT,
                         LEVEL,
                         1},
    [SIGNAL_SWAPPED] = {{"swapped_bytes", "Swapped memory", "process",
                         "The process's memory that was moved to disk.", MEASURED_IN_BYTES},
                        VITAL_SWAPPED,
                        LEVEL,
                        1},
    [SIGNAL_THREADS] = {{"threads", "Threads", "process", "The number of threads.",
                         MEASURED_IN_COUNT},
                        VITAL_THREADS,
                        LEVEL,
                        1},
    [SIGNAL_MINOR_FAULTS] = {{"minor_faults_per_second", "Minor faults", "process",
                              "Pages touched for the first time, with no disk involved.",
                              MEASURED_IN_PER_SECOND},
                             VITAL_MINOR_FAULTS,
                             PER_TIME,
                             1},
    [SIGNAL_MAJOR_FAULTS] = {{"major_faults_per_second", "Major faults", "process",
                              "Pages that the process had to wait for from disk or swap.",
                              MEASURED_IN_PER_SECOND},
                             VITAL_MAJOR_FAULTS,
                             PER_TIME,
                             1},
    [SIGNAL_USER_CPU] = {{"user_cpu_ratio", "CPU, user", "process",
                          "Time in the program's own code; 100% is one processor.",
                          MEASURED_IN_RATIO},
                         VITAL_USER_TIME,
                         PER_TIME,
                         1e-6},
    [SIGNAL_SYSTEM_CPU] = {{"system_cpu_ratio", "CPU, system", "process",
                            "Time in the kernel; 100% is one processor.", MEASURED_IN_RATIO},
                           VITAL_SYSTEM_TIME,
                           PER_TIME,
                           1e-6},
    [SIGNAL_VOLUNTARY_SWITCHES] = {{"voluntary_switches_per_second", "Waits", "process",
                                    "Context switches to wait for input, a lock or a timer.",
                                    MEASURED_IN_PER_SECOND},
                                   VITAL_VOLUNTARY_SWITCHES,
                                   PER_TIME,
                                   1},
    [SIGNAL_INVOLUNTARY_SWITCHES] = {{"involuntary_switches_per_second", "Preemptions", "process",
                                      "Context switches because others needed the processor.",
                                      MEASURED_IN_PER_SECOND},
                                     VITAL_INVOLUNTARY_SWITCHES,
                                     PER_TIME,
                                     1},
    [SIGNAL_DISK_READ] = {{"disk_read_bytes_per_second", "Disk reads", "process",
                           "What the process read from disks, past the page cache.",
                           MEASURED_IN_BYTES_PER_SECOND},
                          VITAL_READ_BYTES,
                          PER_TIME,
                          1},
    [SIGNAL_DISK_WRITTEN] = {{"disk_written_bytes_per_second", "Disk writes", "process",
                              "What the process sent to disks.", MEASURED_IN_BYTES_PER_SECOND},
                             VITAL_WRITTEN_BYTES,
                             PER_TIME,
                             1},
    [SIGNAL_ALLOCATOR_USED] = {{"allocator_used_bytes", "Allocator, in use", "process",
                                "What malloc has handed out, by its own count.", MEASURED_IN_BYTES},
                               VITAL_ALLOCATOR_USED,
                               LEVEL,
                               1},
    [SIGNAL_ALLOCATOR_FREE] = {{"allocator_free_bytes", "Allocator, free", "process",
                                "Freed memory that malloc keeps for later.", MEASURED_IN_BYTES},
                               VITAL_ALLOCATOR_FREE,
                               LEVEL,
                               1},
    [SIGNAL_GC_TIME] = {{"gc_time_ratio", "Garbage collection", "runtime",
                         "The share of the time spent collecting garbage.", MEASURED_IN_RATIO},
                        VITAL_GC_TIME,
                        PER_TIME,
                        1e-6},
    [SIGNAL_GC_RATE] = {{"collections_per_second", "Collections", "runtime",
                         "How often the garbage collector runs.", MEASURED_IN_PER_SECOND},
                        VITAL_GC_COUNT,
                        PER_TIME,
                        1},
    [SIGNAL_RUNTIME_HEAP_USED] = {{"runtime_heap_bytes", "Runtime heap", "runtime",
                                   "The JavaScript or Java heap, with uncollected garbage.",
                                   MEASURED_IN_BYTES},
                                  VITAL_RUNTIME_HEAP_USED,
                                  LEVEL,
                                  1},
    [SIGNAL_RUNTIME_HEAP_LIMIT] = {{"runtime_heap_limit_bytes", "Runtime heap limit", "runtime",
                                    "The most that the JavaScript or Java heap may hold.",
                                    MEASURED_IN_BYTES},
                                   VITAL_RUNTIME_HEAP_LIMIT,
                                   LEVEL,
                                   1},
    [SIGNAL_CGROUP_LIMIT] = {{"cgroup_limit_bytes", "Memory limit", "cgroup",
                              "Past this, the kernel kills a process of the container.",
                              MEASURED_IN_BYTES},
                             VITAL_CGROUP_LIMIT,
                             LEVEL,
                             1},
    [SIGNAL_CGROUP_USAGE] = {{"cgroup_usage_bytes", "Container memory", "cgroup",
                              "What counts against the limit, cached files too.",
                              MEASURED_IN_BYTES},
                             VITAL_CGROUP_USAGE,
                             LEVEL,
                             1},
    [SIGNAL_MEMORY_PRESSURE] = {{"memory_pressure_ratio", "Memory pressure", "cgroup",
                                 "The share of the time that some task waited for memory.",
                                 MEASURED_IN_RATIO},
                                VITAL_MEMORY_STALL,
                                PER_TIME,
                                1e-6},
    [SIGNAL_HOST_AVAILABLE] = {{"host_available_bytes", "Available memory", "host",
                                "What the machine could still give without swapping.",
                                MEASURED_IN_BYTES},
                               VITAL_HOST_AVAILABLE,
                               LEVEL,
                               1},
    [SIGNAL_RUN_QUEUE] = {{"host_run_queue", "Run queue", "host",
                           "Threads that are running or waiting for a processor.",
                           MEASURED_IN_COUNT},
                          VITAL_HOST_RUN_QUEUE,
                          LEVEL,
                          1},
    [SIGNAL_SWAP_IN] = {{"host_swap_in_bytes_per_second", "Swap in", "host",
                         "Memory read back from swap, for which programs wait.",
                         MEASURED_IN_BYTES_PER_SECOND},
                        VITAL_HOST_SWAPPED_IN,
                        PER_TIME,
                        1},
    [SIGNAL_SWAP_OUT] = {{"host_swap_out_bytes_per_second", "Swap out", "host",
                          "Memory moved to swap because RAM is short.",
                          MEASURED_IN_BYTES_PER_SECOND},
                         VITAL_HOST_SWAPPED_OUT,
                         PER_TIME,
                         1},
    [SIGNAL_IO_WAIT] = {{"host_io_wait_ratio", "I/O wait", "host",
                         "The share of processor time spent idle, waiting for a disk.",
                         MEASURED_IN_RATIO},
                        VITAL_HOST_IO_WAIT,
                        VITAL_HOST_CPU_TIME,
                        1},
    [SIGNAL_DISK_LATENCY] = {{"host_disk_latency_seconds", "Disk latency", "host",
                              "The mean time that a disk request took.", MEASURED_IN_SECONDS},
                             VITAL_DISK_WAIT,
                             VITAL_DISK_REQUESTS,
                             1e-6},
    [SIGNAL_DISK_UTILISATION] = {{"host_disk_utilisation_ratio", "Disk utilisation", "host",
                                  "The share of the time that the busiest disk was at work.",
                                  MEASURED_IN_RATIO},
                                 VITAL_DISK_BUSY,
                                 PER_TIME,
                                 1e-6},
};

const struct signal_kind *signal_kind(enum signal_id id)
{
    return &SIGNALS[id].kind;
}

const char *signal_unit_name(enum signal_unit unit)
{
    static const char *const NAMES[] = {
        [MEASURED_IN_BYTES] = "bytes", [MEASURED_IN_BYTES_PER_SECOND] = "bytes/s",
        [MEASURED_IN_COUNT] = "count", [MEASURED_IN_PER_SECOND] = "1/s",
        [MEASURED_IN_RATIO] = "ratio", [MEASURED_IN_SECONDS] = "seconds",
    };
    return NAMES[unit];
}

static double time_of(const struct vitals *reading)
{
    return reading->time_us / 1e6;
}

static bool gives(const struct vitals *reading, const struct signal *signal)
{
    return vitals_has(reading, signal->vital) &&
           (signal->divisor < 0 || vitals_has(reading, signal->divisor));
}

/* NAN if the counter went back, as it does when a disk is removed or a process changes cgroup. */
static double increase(const struct vitals *earlier, const struct vitals *later, enum vital vital)
{
    uint64_t from = earlier->value[vital], to = later->value[vital];
    return to >= from ? (double)(to - from) : NAN;
}

static double rate(const struct signal *signal, const struct vitals *earlier,
                   const struct vitals *later)
{
    double divisor = signal->divisor == PER_TIME ? time_of(later) - time_of(earlier)
                                                 : increase(earlier, later, signal->divisor);
    if (!(divisor > 0))
        return NAN;
    double value = increase(earlier, later, signal->vital) * signal->scale / divisor;
    /* The busiest disk's counter jumps when another disk overtakes it. */
    return signal->vital == VITAL_DISK_BUSY && value > 1 ? 1 : value;
}

static void add_point(struct signal_series *series, struct signal_point point)
{
    bool after_gap = series->points.count == 0 || isnan(array_last(&series->points)->value);
    if (!isnan(point.value) || !after_gap)
        array_push(&series->points, point);
}

struct signal_series signal_series(const struct process *process, enum signal_id id)
{
    const struct signal *signal = &SIGNALS[id];
    struct signal_series series = {0};
    const struct vitals *last = NULL;
    array_each(reading, &process->vitals) {
        if (!gives(reading, signal))
            continue;
        double time = time_of(reading), since = last ? time_of(last) : time;
        bool paused = time - since > LONGEST_PAUSE;
        if (paused)
            add_point(&series, (struct signal_point){since, (since + time) / 2, NAN});
        if (signal->divisor == LEVEL)
            add_point(&series, (struct signal_point){time, time, reading->value[signal->vital]});
        else if (last && time - since < SHORTEST_SPAN)
            continue;
        else if (last && !paused)
            add_point(&series, (struct signal_point){since, time, rate(signal, last, reading)});
        last = reading;
    }
    if (series.points.count > 0 && isnan(array_last(&series.points)->value))
        series.points.count--;
    return series;
}

void signal_series_free(struct signal_series *series)
{
    array_free(&series->points);
}

double signal_at(const struct process *process, enum signal_id id, double time)
{
    const struct signal *signal = &SIGNALS[id];
    const struct vitals *later = NULL;
    for (size_t i = process->vitals.count; i-- > 0;) {
        const struct vitals *reading = &process->vitals.items[i];
        if (time_of(reading) > time || !gives(reading, signal))
            continue;
        if (signal->divisor == LEVEL)
            return reading->value[signal->vital];
        if (!later)
            later = reading;
        else if (time_of(later) - time_of(reading) >= SHORTEST_SPAN)
            return rate(signal, reading, later);
    }
    return NAN;
}

double signal_over(const struct process *process, enum signal_id id, double from, double to)
{
    const struct signal *signal = &SIGNALS[id];
    const struct vitals *first = NULL, *last = NULL;
    double highest = NAN;
    array_each(reading, &process->vitals) {
        if (time_of(reading) < from || time_of(reading) > to || !gives(reading, signal))
            continue;
        first = first ? first : reading;
        last = reading;
        highest = fmax(highest, reading->value[signal->vital]);
    }
    if (signal->divisor == LEVEL || !first)
        return highest;
    return time_of(last) - time_of(first) >= SHORTEST_SPAN ? rate(signal, first, last) : NAN;
}
