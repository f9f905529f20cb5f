/* Removes a file, or a folder of files, even if the command is killed. A process in a session of
 * its own does it, once the command has finished with it or has died. */
#ifndef HOLDERS_JVM_CLEANER_H
#define HOLDERS_JVM_CLEANER_H

#include "report/base/error.h"

#include <sys/types.h>

struct cleaner {
    pid_t pid;
    int line; /* a socket to it */
};

/* Before the thing is made. */
bool cleaner_start(struct cleaner *cleaner, int folder, const char *name, struct error *error);

/* Returns when it is gone. */
void cleaner_finish(struct cleaner *cleaner);

#endif
