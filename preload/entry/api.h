/* The library's side of the structs in include/heapprof.h, which the library cannot include: it
 * would get the constructor. */
#ifndef PRELOAD_API_H
#define PRELOAD_API_H

#include "preload/base/compiler.h"

#include <stddef.h>
#include <stdint.h>

struct pool_calls {
    void (*allocated)(uintptr_t pool, uintptr_t block, size_t size);
    void (*freed)(uintptr_t pool, uintptr_t block);
    void (*reset)(uintptr_t pool);
};

#define POOL_LINK_SIGNATURE "heapprof-pools1"

struct pool_link {
    char signature[16];
    const struct pool_calls *calls;
};

extern EXPORT const struct pool_calls heapprof_api_pool_calls;

#endif
