/* Points the callers of a library's functions at wrappers, without exporting those names. */
#ifndef PRELOAD_REDIRECT_H
#define PRELOAD_REDIRECT_H

#include <link.h>
#include <stdbool.h>

struct redirection {
    const char *name;
    void *wrapper;
    void *real; /* the address of a function pointer, which is set first */
};

/* Skips names that the library lacks. If its pages cannot be made writable, nothing changes. */
void redirect(const struct link_map *library, const struct redirection *list, size_t count);

/* Only for those that look the name up in that library from now on. */
bool redirect_lookups(const struct link_map *library, const char *name, const void *wrapper);

/* Only for the calls that one image makes, whether or not they are bound yet. */
void redirect_calls(const struct link_map *caller, const char *name, const void *wrapper);

#endif
