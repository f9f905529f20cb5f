/* The folder that recordings go into. These open files, so they belong on an errand. */
#ifndef PRELOAD_FOLDER_H
#define PRELOAD_FOLDER_H

#include "format/codec.h"
#include "preload/base/sys.h"

#include <limits.h>

/* Makes this process's file, in HEAPPROF_OUT or failing that in TMPDIR, which then takes its place.
 * Never makes anything under a root that the host has changed to. Returns 0 or a negative errno. */
long folder_create_file(struct span contents, char path[PATH_MAX], struct file_identity *identity);

struct folder_usage {
    uint64_t files, bytes; /* of the recordings in it */
    uint64_t free_bytes;   /* on its disk */
};

long folder_measure(struct folder_usage *usage);

#endif
