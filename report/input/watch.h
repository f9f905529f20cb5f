/* Inputs that are read again and again, while recordings come and go. */
#ifndef INPUT_WATCH_H
#define INPUT_WATCH_H

#include "report/input/input.h"

struct watched_inputs {
    ARRAY(char *) paths;
    bool has_folder, has_pipe;
};

/* `inputs` ends with NULL. A pid is replaced by its recording, which outlasts the process. Free the
 * result also after a failure. */
bool watch_inputs(struct watched_inputs *watched, char *const *inputs, struct error *error);
void watched_inputs_free(struct watched_inputs *watched);

/* The files that there are now. What has been removed since the start is left out. */
void list_watched(const struct watched_inputs *watched, struct input_files *files);

#endif
