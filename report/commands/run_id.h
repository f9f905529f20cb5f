/* Tells one run's recordings from the others in a folder, on whichever hosts they were made, by a
 * tag that all of its processes inherit. */
#ifndef COMMANDS_RUN_ID_H
#define COMMANDS_RUN_ID_H

#include "report/input/input.h"

struct run_id {
    char text[17];
};

/* Adds run_id=... to HEAPPROF_TAGS in our environment. */
struct run_id run_id_assign(void);

/* Whether the recording at `path` has the tag. */
bool run_id_marks(const struct run_id *id, const char *path);

void run_id_list(const struct run_id *id, const char *folder, struct input_files *files);

#endif
