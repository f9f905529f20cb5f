/* Reads other profilers' files, and heapprof's own exports. A format is told by its content. */
#ifndef INPUT_IMPORT_H
#define INPUT_IMPORT_H

#include "report/base/error.h"
#include "report/profile/profile.h"

/* Adds an open file as one PROCESS_SNAPSHOT, and leaves it open. `path` only names it. After a
 * failure the profile has no new process. */
bool import_file(struct profile *profile, const char *path, int file, struct error *error);

/* The same for bytes that were already read. */
bool import_bytes(struct profile *profile, const char *path, const void *bytes, size_t size,
                  struct error *error);

#endif
