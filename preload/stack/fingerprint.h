/* The fingerprint of a loaded module: see format/fingerprint.h. Without it, a plugin that was
 * rebuilt and loaded again at the same path and address would pass for the old one. */
#ifndef PRELOAD_FINGERPRINT_H
#define PRELOAD_FINGERPRINT_H

#include "format/fingerprint.h"

#include <link.h>

/* All zeros is none, which any module matches. */
struct fingerprint {
    uint64_t hash;
    struct {
        const void *start;
        size_t size;
        uint64_t checksum;
    } parts[FINGERPRINT_PARTS];
};

/* A `permanent` module's code is left out, since debuggers and tracers patch it. */
struct fingerprint fingerprint_of(const struct link_map *image, bool permanent);

/* Some module must start where that one did. */
bool fingerprint_still_matches(const struct fingerprint *fingerprint);

#endif
