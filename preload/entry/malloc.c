/* The malloc family. Each fast path is one test and a tail call. */
#include "preload/entry/malloc.h"

#include "preload/base/sys.h"
#include "preload/host/next.h"
#include "preload/track/blocks.h"
#include "preload/track/lost.h"
#include "preload/track/sampler.h"

static NOINLINE void *malloc_due(size_t size)
{
    return block_allocated(without_old_pointers(resolved_next()->malloc(size), size), size);
}

inline void *profiled_malloc(size_t size)
{
    if (unlikely(sampler_due(size)))
        return malloc_due(size);
    return next.malloc(size);
}

EXPORT void *malloc(size_t size)
{
    return profiled_malloc(size);
}

static NOINLINE void free_maybe_sampled(void *block)
{
    block_freed(block);
    next.free(block);
}

EXPORT void free(void *block)
{
    if (unlikely(live_may_hold(block)))
        free_maybe_sampled(block);
    else
        next.free(block);
}

static NOINLINE void *calloc_due(size_t count, size_t size)
{
    size_t total;
    return block_allocated(resolved_next()->calloc(count, size),
                           __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

/* A product that overflows only moves the countdown, and the real calloc fails. */
EXPORT void *calloc(size_t count, size_t size)
{
    if (unlikely(sampler_due(count * size)))
        return calloc_due(count, size);
    return next.calloc(count, size);
}

static NOINLINE void *realloc_slowly(void *block, size_t size, bool due)
{
    struct resizing old = block_resizing_counted(block, size);
    void *resized = resolved_next()->realloc(block, size);
    /* With a size of 0, NULL means that the block was freed. */
    if (resized || size == 0)
        block_resized(&old, size);
    else
        block_not_resized(&old);
    /* A program may have used more of an old block than it asked for, so that is left alone. */
    if (!block)
        without_old_pointers(resized, size);
    return due ? block_allocated(resized, size) : resized;
}

static inline void *profiled_realloc(void *block, size_t size)
{
    if (unlikely(sampler_due(size)))
        return realloc_slowly(block, size, true);
    if (unlikely(live_may_hold(block)) && live_probably_holds(block))
        return realloc_slowly(block, size, false);
    return next.realloc(block, size);
}

EXPORT void *realloc(void *block, size_t size)
{
    return profiled_realloc(block, size);
}

/* glibc's own calls realloc by name, so forwarding would count it twice. Calling it by name here
 * too reaches the program's realloc, if it has one. */
EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    static void *(*volatile by_name)(void *, size_t) = realloc;
    size_t total;
    if (unlikely(__builtin_mul_overflow(count, size, &total))) {
        errno = ENOMEM;
        return NULL;
    }
    return by_name(block, total);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (likely(!sampler_due(size)))
        return next.posix_memalign(block, alignment, size);
    int error = resolved_next()->posix_memalign(block, alignment, size);
    block_allocated(error ? NULL : *block, size);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    if (unlikely(sampler_due(size)))
        return block_allocated(resolved_next()->aligned_alloc(alignment, size), size);
    return next.aligned_alloc(alignment, size);
}

void *profiled_memalign(size_t alignment, size_t size)
{
    if (unlikely(sampler_due(size)))
        return block_allocated(resolved_next()->memalign(alignment, size), size);
    return next.memalign(alignment, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return profiled_memalign(alignment, size);
}

EXPORT void *valloc(size_t size)
{
    if (unlikely(sampler_due(size)))
        return block_allocated(resolved_next()->valloc(size), size);
    return next.valloc(size);
}

EXPORT void *pvalloc(size_t size)
{
    if (unlikely(sampler_due(size)))
        return block_allocated(resolved_next()->pvalloc(size), size);
    return next.pvalloc(size);
}
