#include "preload/base/pages.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <string.h>

enum { POOL_SIZE = 1 << 20, SMALL_LIMIT = 4096, CACHE_LINE = 64 };

static char *pool;
static size_t pool_used, in_use;

static void *map_private(size_t size)
{
    long memory = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (sys_failed(memory))
        return NULL;
    SYS(SYS_madvise, memory, size, MADV_DONTFORK);
    return (void *)memory;
}

static bool is_pooled(const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)pool < POOL_SIZE;
}

bool pages_start(void)
{
    pool_used = in_use = 0;
    pool = map_private(POOL_SIZE);
    return pool != NULL;
}

void *pages_get(size_t size)
{
    void *memory = NULL;
    if (size <= SMALL_LIMIT) {
        size_t padded = (size + CACHE_LINE) & ~(size_t)(CACHE_LINE - 1);
        size_t end = ADD_RELAXED(pool_used, padded);
        if (end <= POOL_SIZE)
            memory = pool + end - padded;
    }
    if (!memory)
        memory = map_private(size);
    if (memory)
        ADD_RELAXED(in_use, size);
    return memory;
}

void pages_release(void *memory, size_t size)
{
    if (!memory || is_pooled(memory))
        return;
    SYS(SYS_munmap, memory, size);
    ADD_RELAXED(in_use, -size);
}

static void *grown(void *memory, size_t old_size, size_t new_size)
{
    if (!memory || is_pooled(memory)) {
        void *larger = pages_get(new_size);
        return larger && memory ? memcpy(larger, memory, old_size) : larger;
    }
    long moved = SYS(SYS_mremap, memory, old_size, new_size, MREMAP_MAYMOVE);
    if (sys_failed(moved))
        return NULL;
    ADD_RELAXED(in_use, new_size - old_size);
    return (void *)moved;
}

bool pages_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (likely(wanted <= *capacity))
        return true;
    size_t count = GREATER(wanted, GREATER(2 * *capacity, SMALL_LIMIT / item_size));
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = grown(memory, *capacity * item_size, count * item_size);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = count;
    return true;
}

size_t pages_in_use(void)
{
    return LOAD_RELAXED(in_use);
}
