/* For commands that read the same inputs round after round. */
#ifndef COMMANDS_WARN_ONCE_H
#define COMMANDS_WARN_ONCE_H

#include "report/base/map.h"

/* Prints a warning unless it is among `printed`, which stays bounded. `hint` may be NULL. */
void warn_once(struct map *printed, const char *message, const char *hint);

#endif
