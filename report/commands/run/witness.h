/* Tells a signal that was sent to our whole process group from one that was sent to us alone. The
 * kernel does not say, so an idle process in the group is asked whether it got the signal too. */
#ifndef COMMANDS_RUN_WITNESS_H
#define COMMANDS_RUN_WITNESS_H

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid; /* 0 if it could not be started; it then sees nothing */
    int socket;
};

/* All signals must be blocked. */
struct witness witness_start(void);
void witness_end(struct witness witness);

/* Each delivery is confirmed once. Not for the signals that stop and continue a process. */
bool witness_also_got(struct witness witness, const siginfo_t *signal);

#endif
