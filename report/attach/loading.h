/* Gets the library into a process that may be another user's, or in a container. */
#ifndef ATTACH_LOADING_H
#define ATTACH_LOADING_H

#include "report/attach/borrow.h"

/* Whether this path leads the process to the same file as it leads us. */
bool host_sees(const struct host *host, const char *path);

/* The addresses of ATTACH_FUNCTION and ATTACHMENT_POINTER. */
struct library_entries {
    uint64_t function, pointer;
};

/* Tries the library's own path, a copy in memory, and a copy in the process's temporary folders. */
bool load_library(struct borrowing *borrowing, const char *library, const uint64_t *forbidden_calls,
                  struct library_entries *entries, struct error *error);

/* A folder in the process's own view in which it may make files, or NULL. */
const char *host_temporary_folder(const struct host *host);

#endif
