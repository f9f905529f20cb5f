#include "preload/runtime/python/objects.h"

#include "format/text.h"
#include "preload/host/environment.h"
#include "preload/runtime/python/interpreter.h"
#include "preload/track/blocks.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

/* pymalloc serves up to 512 bytes itself, of which the debug hooks take some. */
enum { SURELY_SMALL = 512 - 48 };

static struct python_allocator memory, objects;
static struct python_arena_allocator arenas;

static inline bool is_small(size_t size)
{
    return size - 1 < SURELY_SMALL;
}

/* Around a call that may reach malloc, which must not count it too. A countdown below zero is one
 * that a signal handler finds and restarts. */
static inline uint64_t pause_sampling(void)
{
    uint64_t countdown = this_thread.countdown;
    this_thread.countdown = UINT64_MAX;
    return countdown;
}

static inline void *resume_sampling(uint64_t countdown, void *block, size_t size)
{
    this_thread.countdown = countdown;
    return unlikely(sampler_due(size)) ? block_allocated_on(block, size, HEAP_PYTHON) : block;
}

static NOINLINE void *malloc_large(const struct python_allocator *real, void *context, size_t size)
{
    uint64_t countdown = pause_sampling();
    return resume_sampling(countdown, real->malloc(context, size), size);
}

static NOINLINE void *malloc_due(const struct python_allocator *real, void *context, size_t size)
{
    return block_allocated_on(real->malloc(context, size), size, HEAP_PYTHON);
}

static inline void *wrap_malloc(const struct python_allocator *real, void *context, size_t size)
{
    if (unlikely(!is_small(size)))
        return malloc_large(real, context, size);
    if (unlikely(sampler_due(size)))
        return malloc_due(real, context, size);
    return real->malloc(context, size);
}

static void *wrap_calloc(const struct python_allocator *real, void *context, size_t count,
                         size_t size)
{
    uint64_t countdown = pause_sampling();
    return resume_sampling(countdown, real->calloc(context, count, size), count * size);
}

static NOINLINE void *realloc_sampled(const struct python_allocator *real, void *context,
                                      void *block, size_t size)
{
    struct resizing old = block_resizing(block);
    uint64_t countdown = pause_sampling();
    void *resized = real->realloc(context, block, size);
    if (resized)
        block_resized(&old, true);
    else
        block_not_resized(&old);
    return resume_sampling(countdown, resized, size);
}

static void *wrap_realloc(const struct python_allocator *real, void *context, void *block,
                          size_t size)
{
    if (unlikely(live_may_hold(block)))
        return realloc_sampled(real, context, block, size);
    uint64_t countdown = pause_sampling();
    return resume_sampling(countdown, real->realloc(context, block, size), size);
}

static NOINLINE void free_maybe_sampled(const struct python_allocator *real, void *context,
                                        void *block)
{
    block_freed(block);
    real->free(context, block);
}

static inline void wrap_free(const struct python_allocator *real, void *context, void *block)
{
    if (unlikely(live_may_hold(block)))
        free_maybe_sampled(real, context, block);
    else
        real->free(context, block);
}

/* The wrappers keep the real context, so any mixture of the old table and the new one works. */
#define WRAP_DOMAIN(real)                                                                       \
    static void *real##_malloc(void *context, size_t size)                                      \
    {                                                                                           \
        return wrap_malloc(&(real), context, size);                                             \
    }                                                                                           \
    static void *real##_calloc(void *context, size_t count, size_t size)                        \
    {                                                                                           \
        return wrap_calloc(&(real), context, count, size);                                      \
    }                                                                                           \
    static void *real##_realloc(void *context, void *block, size_t size)                        \
    {                                                                                           \
        return wrap_realloc(&(real), context, block, size);                                     \
    }                                                                                           \
    static void real##_free(void *context, void *block)                                         \
    {                                                                                           \
        wrap_free(&(real), context, block);                                                     \
    }                                                                                           \
    static const struct python_allocator real##_wrappers = {NULL, real##_malloc, real##_calloc, \
                                                            real##_realloc, real##_free};

WRAP_DOMAIN(memory)
WRAP_DOMAIN(objects)

static struct domain {
    enum python_domain number;
    struct python_allocator *real;
    const struct python_allocator *wrappers;
    bool is_wrapped;
} domains[] = {
    {DOMAIN_MEMORY, &memory, &memory_wrappers, false},
    {DOMAIN_OBJECTS, &objects, &objects_wrappers, false},
};

static void wrap_domains(void)
{
    for (struct domain *domain = domains; domain < domains + COUNT_OF(domains); domain++) {
        if (__atomic_exchange_n(&domain->is_wrapped, true, __ATOMIC_RELAXED))
            continue;
        struct python_allocator wrappers = *domain->wrappers;
        python.get_allocator(domain->number, domain->real);
        wrappers.context = domain->real->context;
        python.set_allocator(domain->number, &wrappers);
    }
}

/* Inside the profiler, so that the mapping is not recorded. PYTHONMALLOC and -X dev choose the
 * allocators after we have started: the first arena shows that they are chosen, and that pymalloc
 * is among them. Smaller requests are for the frames of calls. */
static void *allocate_arena(void *context, size_t size)
{
    enum { SMALLEST_ARENA = 256 * 1024 };
    struct visit visit;
    if (!profiler_enter(&visit))
        return arenas.allocate(context, size);
    void *arena = arenas.allocate(context, size);
    if (size >= SMALLEST_ARENA)
        wrap_domains();
    profiler_leave(&visit);
    return arena;
}

void python_objects_start(void)
{
    python.get_arena_allocator(&arenas);
    python.set_arena_allocator(
        &(struct python_arena_allocator){arenas.context, allocate_arena, arenas.free});
}

void python_objects_resume(void)
{
    const char *chosen = host_variable("PYTHONMALLOC");
    if (!chosen || !after_prefix(chosen, "malloc"))
        wrap_domains();
}

/* Under tracemalloc's wrappers ours must stay. */
void python_objects_suspend(void)
{
    for (struct domain *domain = domains; domain < domains + COUNT_OF(domains); domain++) {
        struct python_allocator outermost;
        python.get_allocator(domain->number, &outermost);
        if (outermost.malloc == domain->wrappers->malloc) {
            python.set_allocator(domain->number, domain->real);
            STORE_RELAXED(domain->is_wrapped, false);
        }
    }
}
