/* gzip, from memory to memory. */
#ifndef BASE_GZIP_H
#define BASE_GZIP_H

#include "report/base/file.h"

#include <stdint.h>

/* The comment goes into the header, where it is not compressed. The caller frees the result. */
uint8_t *gzip_compress(const void *bytes, size_t size, const char *comment,
                       size_t *compressed_size);

bool is_gzip(const struct contents *contents);

/* Replaces the contents with what they hold. Fails for damage, or for more than `limit` bytes, and
 * then leaves as much as came out. `path` is for the error. */
bool gzip_expand(struct contents *contents, size_t limit, const char *path, struct error *error);

#endif
