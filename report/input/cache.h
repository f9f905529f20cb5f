/* Watched inputs, read into one profile that lasts. Only a file that has changed is read again, and
 * the stacks and frames that are known keep their numbers and their names. */
#ifndef INPUT_CACHE_H
#define INPUT_CACHE_H

#include "report/input/watch.h"

/* All zeros is an empty one. */
struct input_cache {
    struct profile profile; /* with a process for each file, which may be blank */
    struct map paths;
    ARRAY(struct cached_file) files; /* beside those */
    ARRAY(uint32_t) listed;          /* the files that there are now, in their order */
    struct input_files passed_over;
    ARRAY(struct warning) warnings; /* that the profile was given after it last changed */
    uint64_t warned_version;
    uint64_t version;    /* changes whenever the inputs have */
    uint64_t bytes_read; /* into this profile */
};

/* Reads what has changed. Afterwards the profile has no warnings, and may need symbolizing. Fails
 * if a file that the user named cannot be read, but keeps what that file last held. */
bool input_cache_update(struct input_cache *cache, const struct watched_inputs *inputs,
                        struct error *error);

/* The processes as read_inputs() would give them now, and their warnings, followed by those that
 * the profile was given after it last changed. There may be no process. The result borrows from the
 * cache until the next update, and only its vitals and sightings may be changed. */
void input_cache_lend(struct input_cache *cache, struct profile *lent);
void input_cache_take_back(struct profile *lent);

/* Whether the file had no writer when it was last read, and is still the same. */
bool input_cache_has_final(const struct input_cache *cache, const char *path);

void input_cache_free(struct input_cache *cache);

#endif
