/* Stands in for another program: whoever started us sees that program's signals and its end. */
#ifndef COMMANDS_RUN_CHILD_H
#define COMMANDS_RUN_CHILD_H

#include "report/base/error.h"

#include <sys/types.h>

/* Starts argv[0], found as a shell would, with our environment and signal state. All that we
 * inherited open, but for stderr, becomes the program's alone. From here on signals are held for
 * child_wait(). */
bool child_start(char *const *argv, pid_t *pid, struct error *error);

/* Puts /dev/null in their place. The other end of a pipe must notice when the program closes its
 * own. */
void give_up_input_and_output(void);

/* Passes signals on until the program ends, and returns its status as waitpid() gives it.
 * Afterwards a signal that asks us to quit has the effect of child_end_likewise(). */
int child_wait(pid_t pid);

/* Dies by the signal that killed the program, or else returns its exit status. */
int child_end_likewise(int wait_status);

#endif
