/* For `serve` and `live`, which read the same inputs into one profile again and again. */
#ifndef COMMANDS_RELOAD_H
#define COMMANDS_RELOAD_H

#include "report/commands/command.h"
#include "report/input/outside.h"
#include "report/input/watch.h"

struct reloader {
    struct watched_inputs inputs;
    struct symbolizer *symbolizer;
    struct observers observers;
};

/* The inputs are the operands. Close it also after a failure. */
bool reloader_open(struct reloader *reloader, const struct invocation *invocation,
                   struct error *error);
void reloader_close(struct reloader *reloader);

/* Takes readings of the running processes, between loads. */
void reloader_look(struct reloader *reloader);

/* Reads and symbolizes into an empty profile, with fresh vital signs even for idle processes.
 * Prints no warning. The caller frees the profile, also after a failure. */
bool reload_profile(struct reloader *reloader, struct profile *profile, struct error *error);

#endif
