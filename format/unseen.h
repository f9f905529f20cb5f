/* Recognizes the runtimes whose own heaps the library cannot see. The evidence is what a runtime
 * exports to its plug-ins, which neither a new name nor `strip` takes away. */
#ifndef FORMAT_UNSEEN_H
#define FORMAT_UNSEEN_H

#include "format/codec.h"

/* Its value is such a runtime's name. */
#define FACT_UNSEEN_RUNTIME "unseen_runtime"

/* The note left for a Node.js whose JavaScript heap was not recorded. */
#define NOTE_NO_JAVASCRIPT "no-javascript"

/* A program or a library, in memory or in a file. */
struct exports {
    const void *image;
    bool (*has)(const void *image, const char *symbol);
    struct span names; /* the dynamic string table */
    bool has_go_mark;  /* a note or a section that only Go's linker writes */
};

/* "Bun", "Deno", "Go", "Ruby" or NULL. */
const char *unseen_runtime_exporting(const struct exports *exports);

#endif
