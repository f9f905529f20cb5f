/* The recordings that lie in one folder, for deleting them. No link is followed. */
#ifndef INPUT_STORED_H
#define INPUT_STORED_H

#include "report/base/array.h"
#include "report/base/error.h"

#include <dirent.h>
#include <sys/stat.h>

struct stored_recording {
    char *path;
    struct stat status;
    bool is_in_use; /* its process still lives, or a descendant that keeps counts in it */
};

struct store {
    DIR *folder;
    ARRAY(struct stored_recording) recordings; /* oldest first */
    ARRAY(char *) doubts; /* why each file that is only named like a recording is not listed */
};

/* Close it also after a failure. */
bool store_open(struct store *store, const char *folder, struct error *error);
void store_close(struct store *store);

/* Sets errno on failure. ENOENT means that it has gone or been replaced since it was listed. */
bool store_delete(const struct store *store, const struct stored_recording *recording);

double stored_time(const struct stored_recording *recording);

#endif
