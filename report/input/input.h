/* Turns what the user named into processes of a profile. Nothing here symbolizes or prints. */
#ifndef INPUT_INPUT_H
#define INPUT_INPUT_H

#include "report/base/error.h"
#include "report/profile/profile.h"

#define FILE_LEFT_OUT "This file was left out." /* a warning's hint */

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

/* Adds a folder's visible files that are not named like recordings, whatever they hold. */
void input_files_add_others(struct input_files *list, const char *folder);

/* Adds a file that the user named, and that is gone. */
void input_files_add_missing(struct input_files *list, const char *path);

/* Whether its name ends as those of recordings or of other profilers' files do. */
bool is_named_like_a_profile(const char *path);

void input_files_free(struct input_files *list);

/* Adds one file, of whatever format its content shows. A failure adds no process. */
bool read_input_file(struct profile *profile, const char *path, struct error *error);

/* Merges the ticks of a process that takes more than its share of memory, and warns of it.
 * Returns whether it did. */
bool fit_budget(struct profile *profile, struct process *process, size_t file_count);

/* A copy, or a snapshot beside its recording, would count the same memory twice. Returns, for each
 * process, another that makes it redundant, or NONE, and warns of those. The caller frees it. */
uint32_t *find_duplicates(struct profile *profile, const struct process *processes, size_t count);

/* Lists and reads. Fails unless it added a process. */
bool read_inputs(struct profile *profile, char *const *inputs, size_t count, struct error *error);

#endif
