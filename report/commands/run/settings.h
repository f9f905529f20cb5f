/* The options that `run` and `attach` both pass on to the library. */
#ifndef COMMANDS_RUN_SETTINGS_H
#define COMMANDS_RUN_SETTINGS_H

#include "report/commands/command.h"

/* The absolute path of the folder for recordings, made if it is missing; or NULL. The caller frees
 * it. */
char *choose_folder(const struct invocation *invocation, struct error *error);

/* Sets HEAPPROF_INTERVAL, unless the text is NULL. */
bool set_interval(const char *text, struct error *error);

#endif
