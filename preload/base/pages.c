#include "preload/base/pages.h"

#include "preload/base/compiler.h"
#include "preload/base/inherited.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"

#include <string.h>

enum {
    SMALLEST_BITS = 6, /* a cache line, so that threads share none by accident */
    LARGEST_BITS = 11,
    SMALL_LIMIT = 1 << LARGEST_BITS,
    CHUNK_SIZE = 32 * 1024,
    RESERVE_SIZE = 1 << 20,
    FIRST_ARRAY_SIZE = 256,
};

struct stretch {
    char *start;
    size_t size;
};

/* Small requests are rounded up to a power of two, and cut from a chunk. */
static struct pool {
    struct lock lock;
    struct stretch chunk;
    void *spare[LARGEST_BITS + 1]; /* for each size, a list of what was released */
} pool;

static struct lock reserve_lock;
static struct stretch reserve;
static bool is_reserve_wanted;
static size_t in_use;

uint64_t pages_listed[LISTED_MAPPINGS];

/* One that finds no place is only taken for the program's. */
static void replace_listed(uint64_t old, uint64_t new)
{
    for (uint64_t *item = pages_listed; item < pages_listed + LISTED_MAPPINGS; item++) {
        uint64_t expected = old;
        if (LOAD_RELAXED(*item) == old &&
            __atomic_compare_exchange_n(item, &expected, new, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return;
    }
}

static void *listed(void *memory, size_t size)
{
    if (memory)
        replace_listed(0, listed_mapping((uintptr_t)memory, size));
    return memory;
}

static void *cut(struct stretch *stretch, size_t size)
{
    if (stretch->size < size)
        return NULL;
    stretch->size -= size;
    stretch->start += size;
    return stretch->start - size;
}

static void *map_new(size_t size)
{
    void *memory = map_inherited(size);
    if (memory)
        SYS(SYS_madvise, memory, size, MADV_DONTFORK);
    return memory;
}

static void *get_large(size_t size)
{
    void *memory = listed(map_new(size), size);
    if (memory || !lock_acquire(&reserve_lock))
        return memory;
    memory = cut(&reserve, (size + sys_page_size() - 1) & ~(sys_page_size() - 1));
    lock_release(&reserve_lock);
    return memory;
}

static unsigned bits_for(size_t size)
{
    return size <= 1 << SMALLEST_BITS ? SMALLEST_BITS : 64 - __builtin_clzll(size - 1);
}

static void *get_small(unsigned bits)
{
    if (!lock_acquire(&pool.lock))
        return NULL;
    size_t size = (size_t)1 << bits;
    void *memory = pool.spare[bits];
    if (memory) {
        pool.spare[bits] = *(void **)memory;
        memset(memory, 0, size);
    } else if (!(memory = cut(&pool.chunk, size)) && (memory = get_large(CHUNK_SIZE))) {
        pool.chunk = (struct stretch){(char *)memory + size, CHUNK_SIZE - size};
    }
    lock_release(&pool.lock);
    return memory;
}

void pages_start(void)
{
    pool = (struct pool){0};
    reserve_lock = (struct lock){0};
    reserve = (struct stretch){0};
    is_reserve_wanted = false;
    in_use = 0;
    for (size_t i = 0; i < LISTED_MAPPINGS; i++) {
        if (pages_listed[i])
            pages_listed[i] = 0;
    }
}

void pages_set_reserve(bool wanted)
{
    if (!lock_acquire(&reserve_lock))
        return;
    STORE_RELAXED(is_reserve_wanted, wanted);
    if (!wanted && reserve.size > 0) {
        SYS(SYS_munmap, reserve.start, reserve.size);
        reserve.size = 0;
    } else if (wanted && reserve.size == 0 && (reserve.start = map_new(RESERVE_SIZE))) {
        reserve.size = RESERVE_SIZE;
    }
    lock_release(&reserve_lock);
}

bool pages_have_reserve(void)
{
    return LOAD_RELAXED(is_reserve_wanted);
}

void *pages_get(size_t size)
{
    void *memory = size <= SMALL_LIMIT ? get_small(bits_for(size)) : get_large(size);
    if (memory)
        ADD_RELAXED(in_use, size);
    return memory;
}

void pages_release(void *memory, size_t size)
{
    if (!memory)
        return;
    ADD_RELAXED(in_use, -size);
    if (size > SMALL_LIMIT) {
        replace_listed(listed_mapping((uintptr_t)memory, size), 0);
        SYS(SYS_munmap, memory, size);
    } else if (lock_acquire(&pool.lock)) {
        *(void **)memory = pool.spare[bits_for(size)];
        pool.spare[bits_for(size)] = memory;
        lock_release(&pool.lock);
    }
}

static void *grown(void *memory, size_t old_size, size_t new_size)
{
    if (old_size > SMALL_LIMIT) {
        long moved = SYS(SYS_mremap, memory, old_size, new_size, MREMAP_MAYMOVE);
        if (!sys_failed(moved)) {
            replace_listed(listed_mapping((uintptr_t)memory, old_size), 0);
            ADD_RELAXED(in_use, new_size - old_size);
            return listed((void *)moved, new_size);
        }
    }
    void *larger = pages_get(new_size);
    if (larger && memory) {
        memcpy(larger, memory, old_size);
        pages_release(memory, old_size);
    }
    return larger;
}

static NOINLINE bool grow_array(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t count = GREATER(wanted, GREATER(2 * *capacity, FIRST_ARRAY_SIZE / item_size));
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = grown(memory, *capacity * item_size, count * item_size);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = count;
    return true;
}

bool pages_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return likely(wanted <= *capacity) || grow_array(items, capacity, wanted, item_size);
}

size_t pages_in_use(void)
{
    return LOAD_RELAXED(in_use);
}
