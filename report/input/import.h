/* Reads other profilers' files, and heapprof's own exports. A format is told by its content. */
#ifndef INPUT_IMPORT_H
#define INPUT_IMPORT_H

#include "report/base/error.h"
#include "report/profile/profile.h"

/* Adds the file as one PROCESS_SNAPSHOT. Opens `path` once and never seeks, so it may be a pipe.
 * After a failure the profile has no new process. */
bool import_profile(struct profile *profile, const char *path, struct error *error);

/* The same for bytes that were already read. `path` only names them. */
bool import_bytes(struct profile *profile, const char *path, const void *bytes, size_t size,
                  struct error *error);

#endif
