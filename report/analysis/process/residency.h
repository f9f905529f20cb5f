/* Why a process's resident memory is larger than its heap: the parts that it is made of. */
#ifndef ANALYSIS_RESIDENCY_H
#define ANALYSIS_RESIDENCY_H

#include "report/profile/profile.h"

enum resident_part {
    RESIDENT_LIVE_HEAP,      /* malloc's live blocks, as far as they were touched */
    RESIDENT_BLOCK_OVERHEAD, /* the headers and padding of those blocks */
    RESIDENT_ALLOCATOR_FREE, /* freed, but not given back to the system */
    RESIDENT_RUNTIME_HEAP,   /* V8's or the JVM's own */
    RESIDENT_MAPPINGS,       /* the program's other anonymous mappings, and shared memory */
    RESIDENT_STACKS,
    RESIDENT_LAZILY_FREED, /* the kernel takes it back when it needs to */
    RESIDENT_FILES,
    RESIDENT_PROFILER,
    RESIDENT_UNEXPLAINED,
    RESIDENT_PART_COUNT
};

/* All in bytes. The parts are never negative, and add up to `resident`. */
struct residency {
    double time; /* of the reading, in seconds since the process's start */
    double resident, swapped;
    double huge_pages; /* among any of the parts; negative if unknown */
    double parts[RESIDENT_PART_COUNT];
    double live;            /* malloc's live bytes at that time, resident or not */
    double densely_written; /* those of them that are in small blocks */
    double untouched;       /* those of them that are not resident */
    double later_growth;    /* of the live bytes, from the reading to the time that was asked for */
    bool mappings_are_estimated; /* from their size, not from their pages */
    bool free_is_estimated;      /* the allocator gave no figures of its own */
};

/* Finds the last reading of resident memory taken no later than `time` (INFINITY for the last of
 * all). */
bool resident_vitals_at(const struct process *process, double time, struct vitals *vitals);

/* Splits that reading, against the heap as it was then. Returns false if there is none. */
bool residency_at(const struct profile *profile, const struct process *process, double time,
                  struct residency *residency);

/* The same for several times, in ascending order, in one pass. Leaves those without a reading. */
void residencies_at(const struct profile *profile, const struct process *process,
                    const double *times, size_t count, struct residency *residencies);

bool resident_part_is_estimated(const struct residency *residency, enum resident_part part);

/* "live_heap" and "live heap". */
const char *resident_part_key(enum resident_part part);
const char *resident_part_label(enum resident_part part);

#endif
