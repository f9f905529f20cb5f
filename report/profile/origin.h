/* Whose code a function is, by its module, its source file and its namespace. */
#ifndef PROFILE_ORIGIN_H
#define PROFILE_ORIGIN_H

#include "report/profile/profile.h"

enum origin {
    ORIGIN_OWN,
    ORIGIN_PACKAGE,   /* a library that the user installed, or an interpreter */
    ORIGIN_RUNTIME,   /* a language's own library or engine */
    ORIGIN_ALLOCATOR, /* or a wrapper, which allocates whatever it is asked to */
};

/* Returns an item for each of the profile's functions. The caller frees it. */
enum origin *origins_of(const struct profile *profile);

/* Whether it is the allocator itself, or one of the language's doors to it. */
bool is_allocator_function(const struct profile *profile, const struct function *function);

/* A file's name, and for one of a package its path from there: "express/lib/router.js". */
const char *short_file_name(const char *path);

/* Python, Ruby, Perl's library or PHP. */
bool is_interpreter(const char *module_path);

#endif
