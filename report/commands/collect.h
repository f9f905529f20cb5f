/* Asks running Node.js and Java processes to collect their garbage. The request is a word in the
 * recording, so it takes the right to write that file, and no signal, port or tracing. */
#ifndef COMMANDS_COLLECT_H
#define COMMANDS_COLLECT_H

#include "report/base/error.h"

#include <signal.h>

/* Returns once each has done so. Fails if none can be asked, or if one does not answer. */
bool collect_garbage(char *const *inputs, size_t count, struct error *error);

/* Spares the processes that pause unless they have growth to settle. One of the `interruptions`,
 * which are blocked, ends the wait. */
bool collect_garbage_if_telling(char *const *inputs, size_t count, const sigset_t *interruptions,
                                struct error *error);

#endif
