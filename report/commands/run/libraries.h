/* Finds the libraries to preload. The paths are absolute, and the caller's to free. */
#ifndef COMMANDS_RUN_LIBRARIES_H
#define COMMANDS_RUN_LIBRARIES_H

#include "report/base/error.h"

/* These return NULL after a failure. */
char *find_profiler_library(struct error *error);

/* `name` is jemalloc, tcmalloc or mimalloc. */
char *find_allocator_library(const char *name, struct error *error);

/* Puts a library at the front of our LD_PRELOAD. A path that the variable cannot hold is replaced
 * by that of a link to it. */
bool preload_first(const char *library, struct error *error);

#endif
