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

#endif
