/* Optional calls for a program that may be run under heapprof. For C and C++.
 * There is nothing to link with, and without libheapprof.so in the process they do nothing.
 * Safe from any thread, but not from a signal handler. Strings are copied. */
#ifndef HEAPPROF_H
#define HEAPPROF_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/* Looks a function up once. A weak reference would not do: in a program that is not
 * position-independent, the linker resolves it to null for good. */
static __inline__ void *heapprof_find_(const char *name, void **cache)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(0 /* RTLD_DEFAULT */, name);
        if (!function) {
            dlerror();
            function = cache;
        }
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function == cache ? 0 : function;
}

/* Names this moment, for `heapprof top --at NAME` and `heapprof diff --from NAME`. */
static __inline__ void heapprof_mark(const char *name)
{
    static void *cache;
    void *found = heapprof_find_("heapprof_api_mark", &cache);
    void (*mark)(const char *);
    memcpy(&mark, &found, sizeof mark);
    if (mark)
        mark(name);
}

/* Labels what the calling thread allocates from now on, for `--tag KEY=VALUE` and `--by KEY`.
 * A null value removes the label. A thread's labels share 190 bytes; one that does not fit, or
 * whose key holds '=', is left out. Each new value makes new stacks, so use few: a tenant, not a
 * request. */
static __inline__ void heapprof_label(const char *key, const char *value)
{
    static void *cache;
    void *found = heapprof_find_("heapprof_api_label", &cache);
    void (*label)(const char *, const char *);
    memcpy(&label, &found, sizeof label);
    if (label)
        label(key, value);
}

/* How the calls for pools reach the library, with one copy in each program or shared library.
 * `heapprof attach` finds it by its signature. The layout is promised for ever. */
struct heapprof_pool_calls_ {
    void (*allocated)(uintptr_t pool, uintptr_t block, size_t size);
    void (*freed)(uintptr_t pool, uintptr_t block);
    void (*reset)(uintptr_t pool);
};

struct heapprof_pool_link_ {
    char signature[16];
    const struct heapprof_pool_calls_ *calls;
    void *cache;
};

extern struct heapprof_pool_link_ heapprof_pools_
    __attribute__((__weak__, __visibility__("hidden")));
__attribute__((__used__)) struct heapprof_pool_link_ heapprof_pools_ = {"heapprof-pools1", 0, 0};

/* Ahead of time, because dlsym takes a lock and may allocate. */
__attribute__((__constructor__(101))) static void heapprof_link_pools_(void)
{
    void *found = heapprof_find_("heapprof_api_pool_calls", &heapprof_pools_.cache);
    memcpy(&heapprof_pools_.calls, &found, sizeof found);
}

/* The empty statement forbids a tail call, which would take the caller off the stack. */
#define HEAPPROF_REPORT_(call)                                         \
    do {                                                               \
        const struct heapprof_pool_calls_ *calls =                     \
            __atomic_load_n(&heapprof_pools_.calls, __ATOMIC_RELAXED); \
        if (__builtin_expect(calls != 0, 0)) {                         \
            calls->call;                                               \
            __asm__ __volatile__("");                                  \
        }                                                              \
    } while (0)

/* Or else gcc would take the pool for something that is read, and warn if it is uninitialized. */
#if __GNUC__ >= 11 && !defined(__clang__)
#define HEAPPROF_INLINE_ \
    static __inline__ __attribute__((__always_inline__, __access__(__none__, 1)))
#else
#define HEAPPROF_INLINE_ static __inline__ __attribute__((__always_inline__))
#endif

/* The program's own allocator reports a block that it hands out, for `--heap pool`. `pool` is any
 * address that tells this pool or arena from the others. A null block is ignored. The memory that
 * the pool is carved from needs no report, unless it is another pool's block. */
HEAPPROF_INLINE_ void heapprof_pool_alloc(const void *pool, void *block, size_t size)
{
    HEAPPROF_REPORT_(allocated((uintptr_t)pool, (uintptr_t)block, size));
}

/* Call it before the block can be handed out again. To resize one, free it and report it anew. */
HEAPPROF_INLINE_ void heapprof_pool_free(const void *pool, void *block)
{
    HEAPPROF_REPORT_(freed((uintptr_t)pool, (uintptr_t)block));
}

/* Frees all of a pool's blocks, as when it is cleared or destroyed. Pools that are nested in it
 * each need a call of their own. */
HEAPPROF_INLINE_ void heapprof_pool_reset(const void *pool)
{
    HEAPPROF_REPORT_(reset((uintptr_t)pool));
}

#undef HEAPPROF_INLINE_
#undef HEAPPROF_REPORT_

#endif
