/* The nearest limit that a heap will meet if it keeps growing. */
#ifndef ANALYSIS_LIMIT_H
#define ANALYSIS_LIMIT_H

#include "report/profile/profile.h"

struct limit {
    const char *name; /* "the container's memory limit"; NULL if no limit is known */
    double bytes;
    double room;     /* what is left of it */
    bool of_runtime; /* it binds only the JavaScript or Java heap */
};

/* `time` is the process's own. */
struct limit nearest_limit(const struct process *process, enum heap heap, double time);

/* What all the processes under a cgroup's limit use of it, less the cached files, which the kernel
 * drops before it kills. A recording of version 1.0 knows only the process's own part. */
double cgroup_memory(const struct process *process, double time);

static inline double vital_or(const struct vitals *vitals, enum vital vital, double otherwise)
{
    return vitals_has(vitals, vital) ? (double)vitals->value[vital] : otherwise;
}

/* From the last reading that has it, up to `time`; or NAN. */
double last_vital(const struct process *process, enum vital vital, double time);

#endif
