/* Chooses the reader for a process or a file. */
#ifndef HOLDERS_FIND_H
#define HOLDERS_FIND_H

#include "format/records.h"
#include "report/holders/native/native.h"

struct holders_request {
    const char *input; /* a process id, or a path */
    long pid;          /* instead of that */
    struct native_options options;
    bool native_only;        /* read malloc's heap, even in a process that has a collected one */
    const char *dump_folder; /* for a JVM's heap dump, or NULL */
};

/* Sets `heap` to the one that was read. Free the holders even after a failure. */
bool find_holders(struct holders *holders, enum heap *heap, const struct holders_request *request,
                  struct error *error);

#endif
