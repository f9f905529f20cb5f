/* The command's part of `run --lost`: a process that looks at each of the program's as it exits. */
#ifndef COMMANDS_RUN_LOST_H
#define COMMANDS_RUN_LOST_H

#include "report/base/error.h"

#include <sys/types.h>

/* Call it before the program starts, since it sets a variable for that. */
bool lost_server_start(pid_t *server, struct error *error);

/* Checks that have begun go on to their end. Does nothing for 0. */
void lost_server_stop(pid_t server);

#endif
