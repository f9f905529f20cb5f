/* Where results go. A file appears whole or not at all, is no more readable than its inputs, and
 * replaces only an empty file or an earlier output of the same kind. */
#ifndef OUTPUT_FILE_H
#define OUTPUT_FILE_H

#include "report/base/error.h"
#include "report/profile/profile.h"

#include <stdio.h>

/* Put this in the first kilobyte of an SVG, a page or a speedscope file, and in the comment of a
 * pprof file's gzip header. A snapshot is known by FACT_SNAPSHOT in its identity. Folded stacks
 * have no room for a signature, so an extended attribute stands in. */
#define OUTPUT_SIGNATURE "Made by heapprof"

enum output_kind {
    OUTPUT_FOLDED,
    OUTPUT_PPROF,
    OUTPUT_SPEEDSCOPE,
    OUTPUT_SVG,
    OUTPUT_HTML,
    OUTPUT_SNAPSHOT,
};

struct output {
    FILE *stream;
    const char *path;
    char *target, *temporary; /* NULL when writing straight to stdout, a pipe or a device */
};

/* A NULL or "-" path is stdout. `inputs` is what the result was made from. After a success, call
 * one of the two functions below. */
bool output_open(struct output *output, const char *path, enum output_kind kind,
                 const struct profile *inputs, struct error *error);

/* Puts the file in place, or reports any write that failed. */
bool output_finish(struct output *output, struct error *error);
void output_discard(struct output *output);

#endif
