#ifndef PRELOAD_MAPPED_FILE_H
#define PRELOAD_MAPPED_FILE_H

#include <stdint.h>

/* The absolute path of the file that is mapped at an address, from /proc, or NULL.
 * It lasts until the next call. One thread at a time. */
const char *file_mapped_at(uintptr_t address);

#endif
