/* The pool heap: the blocks that a program's own allocators report through include/heapprof.h. */
#ifndef PRELOAD_POOLS_H
#define PRELOAD_POOLS_H

#include <stddef.h>
#include <stdint.h>

/* Once in each process. */
void pools_start(void);

/* Once the recording has stopped. */
void pools_release(void);

/* Each enters the profiler itself when it must, and keeps errno. */
void pool_allocated(uintptr_t pool, uintptr_t block, size_t size);
void pool_freed(uintptr_t pool, uintptr_t block);
void pool_reset(uintptr_t pool);

#endif
