/* Turns what the user named into processes of a profile. Nothing here symbolizes or prints. */
#ifndef INPUT_INPUT_H
#define INPUT_INPUT_H

#include "report/base/error.h"
#include "report/profile/profile.h"

struct input_file {
    char *path;
    bool from_folder; /* the user did not name it, so a failure to read it is only a warning */
};

struct input_files {
    ARRAY(struct input_file) files;
    struct map seen;
};

/* Adds a file, a pipe ("-" is stdin), the recordings in a folder (or if it has none, in its
 * subfolders), or the recording of a running process. A file that is listed already is left out. A
 * folder may add nothing. */
bool input_files_add(struct input_files *list, const char *input, struct error *error);
void input_files_free(struct input_files *list);

/* Adds one file, of whatever format its content shows. A failure adds no process. */
bool read_input_file(struct profile *profile, const char *path, struct error *error);

/* Lists and reads. Fails unless it added a process. */
bool read_inputs(struct profile *profile, char *const *inputs, size_t count, struct error *error);

#endif
