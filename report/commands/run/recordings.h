/* The recordings that one run left, in a folder that may hold those of other runs. */
#ifndef COMMANDS_RUN_RECORDINGS_H
#define COMMANDS_RUN_RECORDINGS_H

#include "report/base/array.h"

#include <stdbool.h>
#include <sys/types.h>

struct run {
    const char *folder;
    pid_t pid;
    double start, end; /* seconds since 1970 */
    int wait_status;
};

struct run_recording {
    char *path;
    long pid, parent_pid; /* the parent is 0 for the first process of a run */
    double start;
};

struct run_recordings {
    ARRAY(struct run_recording) all; /* in order of their start */
    bool folder_has_others;
};

/* Lists the program's own recordings, one for each image that it executed, and if asked to also
 * those of its descendants. */
struct run_recordings run_recordings_find(const struct run *run, bool with_descendants);
void run_recordings_free(struct run_recordings *recordings);

/* Writes into the program's own recordings how each ended, which only its parent can know. */
void run_recordings_write_endings(const struct run_recordings *recordings, const struct run *run);

#endif
