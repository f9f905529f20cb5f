/* Whether a process died, or failed, for want of memory. Every command takes that from here. */
#ifndef ANALYSIS_FAILURE_H
#define ANALYSIS_FAILURE_H

#include "report/profile/profile.h"

/* Readings lag by up to a second, so a process that was killed seems further from its limit. */
#define NEAR_FOR_THE_KILLED 0.75

enum outcome {
    OUTCOME_NONE,
    OUTCOME_SURVIVED, /* a request failed, and the process, or the rest of it, went on */
    OUTCOME_DIED,     /* a request failed, and the process ended with an error right after */
    OUTCOME_KILLED,   /* by the OOM killer */
    OUTCOME_PROBABLY_KILLED,
};

struct failure {
    enum outcome outcome;
    const struct shortage *shortage; /* NULL if it was killed */
    double time;                     /* the process's own */
};

/* The last one up to `time`, on the process's own clock. */
struct failure failure_of(const struct profile *profile, const struct process *process,
                          double time);

/* Whether a runtime ran out of a heap of its own. No program does that just to try. */
bool is_runtime_shortage(const struct shortage *shortage);

/* Whether it was the size of the one request that failed it, while much of the limit was free. */
bool is_outsize(const struct shortage *shortage);

/* When the process's memory was first full, by its own clock; INFINITY if it never was. */
double time_when_full(const struct profile *profile, const struct process *process);

#endif
