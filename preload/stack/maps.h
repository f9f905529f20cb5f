/* What /proc says is mapped at an address. */
#ifndef PRELOAD_MAPS_H
#define PRELOAD_MAPS_H

#include <stdbool.h>
#include <stdint.h>

/* The file's absolute path, or NULL. It lasts until the next call. One thread at a time. */
const char *file_mapped_at(uintptr_t address);

/* False only if the memory is known not to be executable. */
bool may_be_executable(uintptr_t address);

#endif
