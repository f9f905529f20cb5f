/* Inputs that are read again and again, while recordings come and go. */
#ifndef INPUT_WATCH_H
#define INPUT_WATCH_H

#include "report/input/input.h"

struct watched_input {
    char *path;
    bool is_folder;
};

struct watched_inputs {
    ARRAY(struct watched_input) all;
    bool has_folder, has_pipe;
};

/* `inputs` ends with NULL. A pid is replaced by its recording, which outlasts the process. Free the
 * result also after a failure. */
bool watch_inputs(struct watched_inputs *watched, char *const *inputs, struct error *error);
void watched_inputs_free(struct watched_inputs *watched);

/* The files that there are now. What has been removed since the start is left out. */
void list_watched(const struct watched_inputs *watched, struct input_files *files);

/* Likewise, but a folder without recordings gives all of its files, which may be other profilers',
 * and a missing file is kept. Other profilers' files beside recordings may be exports of those, and
 * go to `passed_over`. */
void list_watched_profiles(const struct watched_inputs *watched, struct input_files *files,
                           struct input_files *passed_over);

#endif
