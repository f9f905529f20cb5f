/* Gives addresses their functions, files and lines. */
#ifndef SYMBOLS_SYMBOLIZE_H
#define SYMBOLS_SYMBOLIZE_H

#include "report/profile/profile.h"

struct symbol_options {
    const char *const *debug_dirs; /* searched for binaries and debug files, by build id and name */
    size_t debug_dir_count;
    const char *sysroot; /* put before every recorded path, or NULL */
    bool skip_names;     /* for a command that shows none: open no file, and warn of nothing */
};

/* Keeps binaries open and addresses resolved, for commands that read again and again. */
struct symbolizer;

/* Copies the options. */
struct symbolizer *symbolizer_new(const struct symbol_options *options);
void symbolizer_free(struct symbolizer *symbolizer);

/* Afterwards every location has at least one frame. What could not be named is left as
 * "module+0xoffset", with a warning in the profile that says why and what to do.
 * Another call names what has been added, and warns of the whole again. */
void symbolize(struct symbolizer *symbolizer, struct profile *profile);

#endif
