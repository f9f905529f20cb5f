/* Memory straight from the kernel. Unlike that of pages.h, a forked child inherits it. */
#ifndef PRELOAD_INHERITED_H
#define PRELOAD_INHERITED_H

#include "preload/base/sys.h"

/* Zeroed. Returns NULL when there is none. */
static inline void *map_inherited(size_t size)
{
    long memory = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return sys_failed(memory) ? NULL : (void *)memory;
}

static inline void unmap_inherited(void *memory, size_t size)
{
    SYS(SYS_munmap, memory, size);
}

#endif
