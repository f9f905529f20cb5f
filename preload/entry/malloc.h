/* Our own malloc and memalign, for callers inside the library: a plain call might reach the
 * program's instead. */
#ifndef PRELOAD_ENTRY_MALLOC_H
#define PRELOAD_ENTRY_MALLOC_H

#include <stddef.h>

void *profiled_malloc(size_t size);
void *profiled_memalign(size_t alignment, size_t size);

#endif
