/* Holds a process's threads still, and gives their registers.
 *
 * A small process of its own does the tracing. It sends no signal and injects nothing. It lets go
 * when the command ends in any way, or does not answer in time, so that the command may be killed
 * or suspended at any point. */
#ifndef HOLDERS_TRACER_H
#define HOLDERS_TRACER_H

#include "report/holders/memory/target.h"

#include <sys/types.h>

struct tracer {
    pid_t pid;
    int socket;
};

/* Call it early, since it forks. It does not touch the process yet. Sets errno on failure. */
bool tracer_start(struct tracer *tracer, long pid);

/* Fills in the target's threads. Sets errno on failure. */
bool tracer_pause(struct tracer *tracer, struct target *target, double most_seconds);

/* Returns false if the threads were let go before this. */
bool tracer_resume(struct tracer *tracer, double *paused_seconds);

void tracer_end(struct tracer *tracer);

#endif
