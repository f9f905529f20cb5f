/* For `serve` and `live`, which keep one profile up with inputs that change. */
#ifndef COMMANDS_RELOAD_H
#define COMMANDS_RELOAD_H

#include "report/commands/command.h"
#include "report/input/cache.h"
#include "report/input/outside.h"

struct reloader {
    struct watched_inputs inputs;
    struct input_cache cache;
    struct symbolizer *symbolizer;
    uint64_t named_version; /* of the cache, when it was last symbolized */
    struct observers observers;
    double listing_due;     /* when to look for new processes to observe, on the monotonic clock */
    struct profile profile; /* as of the last reload; only to be read */
};

/* The inputs are the operands. Close it also after a failure. */
bool reloader_open(struct reloader *reloader, const struct invocation *invocation,
                   struct error *error);
void reloader_close(struct reloader *reloader);

/* Takes readings of the running processes, between reloads. */
void reloader_look(struct reloader *reloader);

/* Reads and symbolizes what is new, with fresh vital signs even for idle processes. Prints no
 * warning. A folder may give no process. It outdates every view of the profile, also if it fails;
 * a file that can no longer be read is then there as it last was. */
bool reload_profile(struct reloader *reloader, struct error *error);

#endif
