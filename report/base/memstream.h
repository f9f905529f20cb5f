/* Text that is built up with stdio. */
#ifndef BASE_MEMSTREAM_H
#define BASE_MEMSTREAM_H

#include <stdio.h>

/* open_memstream() that never returns NULL. After fclose(), *bytes is the caller's to free. */
FILE *xopen_memstream(char **bytes, size_t *size) __attribute__((returns_nonnull));

#endif
