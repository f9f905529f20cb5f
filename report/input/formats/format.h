/* The formats that import.c tries, one to a file in this folder. */
#ifndef INPUT_FORMATS_FORMAT_H
#define INPUT_FORMATS_FORMAT_H

#include "report/input/formats/builder.h"

struct format {
    const char *name;
    bool is_text; /* it is given text that was normalized, and may cut it up */
    bool (*recognizes)(const struct contents *contents);
    void (*read)(struct builder *builder, struct contents *contents);
};

extern const struct format pprof_format, v8_format, speedscope_format, jemalloc_format,
    gperftools_format, java_heapz_format, folded_format;

/* If these first bytes are of a known kind of file that cannot be read, sets an error that says
 * what it is and returns true. */
bool explain_foreign(const struct contents *contents, const char *path, struct error *error);

#endif
