#include "preload/runtime/python/objects.h"

#include "format/text.h"
#include "preload/base/lock.h"
#include "preload/host/environment.h"
#include "preload/host/image.h"
#include "preload/host/settings.h"
#include "preload/runtime/python/interpreter.h"
#include "preload/stack/modules.h"
#include "preload/track/blocks.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

/* pymalloc serves up to 512 bytes itself, of which the debug hooks take some. */
enum { SURELY_SMALL = 512 - 48, SURELY_LARGE = 512 + 1 };

static struct python_allocator memory, objects;
static struct python_arena_allocator arenas;

/* Each sampled block is moved to malloc, whose free is watched anyway. Python's own free then needs
 * no wrapper, and stays inlined in its callers, which halves the cost. */
static bool moves_samples;

static inline bool is_small(size_t size)
{
    return size <= SURELY_SMALL;
}

/* Around a call that may reach malloc, which must not count it too. */
static inline uint64_t pause_sampling(void)
{
    uint64_t countdown = this_thread.countdown;
    this_thread.countdown = UINT64_MAX;
    return countdown;
}

static NOINLINE void *sample(const struct python_allocator *real, void *block, size_t size)
{
    if (moves_samples && block && size < SURELY_LARGE) {
        /* pymalloc does not take back a block that shrinks. */
        uint64_t countdown = pause_sampling();
        void *large = real->realloc(real->context, block, SURELY_LARGE);
        block = large ? real->realloc(real->context, large, size) ?: large : block;
        this_thread.countdown = countdown;
        if (!large) {
            sampler_skip();
            return block;
        }
    }
    return block_allocated_on(block, size, HEAP_PYTHON);
}

static inline void *resume_sampling(const struct python_allocator *real, uint64_t countdown,
                                    void *block, size_t size)
{
    this_thread.countdown = countdown;
    return unlikely(sampler_due(size)) ? sample(real, block, size) : block;
}

static NOINLINE void *malloc_large(const struct python_allocator *real, void *context, size_t size)
{
    uint64_t countdown = pause_sampling();
    return resume_sampling(real, countdown, real->malloc(context, size), size);
}

static NOINLINE void *malloc_due(const struct python_allocator *real, void *context, size_t size)
{
    return sample(real, real->malloc(context, size), size);
}

static inline void *wrap_malloc(const struct python_allocator *real, void *context, size_t size)
{
    if (unlikely(!is_small(size)))
        return malloc_large(real, context, size);
    if (unlikely(sampler_due(size)))
        return malloc_due(real, context, size);
    return real->malloc(context, size);
}

static NOINLINE void *calloc_paused(const struct python_allocator *real, void *context,
                                    size_t count, size_t size)
{
    uint64_t countdown = pause_sampling();
    return resume_sampling(real, countdown, real->calloc(context, count, size), count * size);
}

/* Python has checked the product. */
static inline void *wrap_calloc(const struct python_allocator *real, void *context, size_t count,
                                size_t size)
{
    if (unlikely(!is_small(count * size) || count * size >= this_thread.countdown))
        return calloc_paused(real, context, count, size);
    this_thread.countdown -= count * size;
    return real->calloc(context, count, size);
}

static NOINLINE void *realloc_sampled(const struct python_allocator *real, void *context,
                                      void *block, size_t size)
{
    struct resizing old = block_resizing(block);
    uint64_t countdown = pause_sampling();
    void *resized = real->realloc(context, block, size);
    if (resized)
        block_resized(&old, size);
    else
        block_not_resized(&old);
    return resume_sampling(real, countdown, resized, size);
}

static NOINLINE void *realloc_paused(const struct python_allocator *real, void *context,
                                     void *block, size_t size)
{
    uint64_t countdown = pause_sampling();
    return resume_sampling(real, countdown, real->realloc(context, block, size), size);
}

/* Most are of nothing: a list's first item. */
static inline void *wrap_realloc(const struct python_allocator *real, void *context, void *block,
                                 size_t size)
{
    if (!block)
        return wrap_malloc(real, context, size);
    if (unlikely(live_may_hold(block)))
        return realloc_sampled(real, context, block, size);
    return realloc_paused(real, context, block, size);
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

static const struct domain {
    enum python_domain number;
    struct python_allocator *real;
    const struct python_allocator *wrappers;
} domains[] = {
    {DOMAIN_MEMORY, &memory, &memory_wrappers},
    {DOMAIN_OBJECTS, &objects, &objects_wrappers},
};

/* Around our calls that read or set an allocator. Since 3.13 a thread that finds another in one
 * of those gives up the GIL to wait, which it must not do in the middle of an allocation. */
static struct lock lock;
static bool is_wrapped;

/* Not if so many would move that the heap changes its shape, nor if Python's malloc is one that we
 * do not see. */
static bool can_move_samples(void)
{
    enum { LEAST_INTERVAL = 16 * 1024 };
    if (own_image_came_late() ||
        (settings.interval != INTERVAL_AUTO && settings.interval < LEAST_INTERVAL))
        return false;
    struct python_allocator raw;
    python.get_allocator(DOMAIN_RAW, &raw);
    uint64_t countdown = pause_sampling();
    raw.free(raw.context, raw.malloc(raw.context, 1));
    bool is_seen = this_thread.countdown != UINT64_MAX;
    this_thread.countdown = countdown;
    return is_seen;
}

/* An allocator of the interpreter's own needs our wrappers, even if it had them before: tracemalloc
 * and a restart both put back what they found. Plain malloc is seen as it is. Under another's hooks
 * only an arena shows that pymalloc is there. */
static void wrap_domains(bool has_arenas)
{
    const char *name = python.allocator_name();
    if (name ? after_prefix(name, "malloc") != NULL : !has_arenas || is_wrapped)
        return;
    moves_samples = has_arenas && name && strcmp(name, "pymalloc") == 0 && can_move_samples();
    for (const struct domain *domain = domains; domain < domains + COUNT_OF(domains); domain++) {
        struct python_allocator wrappers = *domain->wrappers;
        python.get_allocator(domain->number, domain->real);
        wrappers.context = domain->real->context;
        wrappers.free = moves_samples ? domain->real->free : wrappers.free;
        __atomic_thread_fence(__ATOMIC_RELEASE); /* the GIL may be another thread's */
        python.set_allocator(domain->number, &wrappers);
    }
    is_wrapped = true;
}

/* Inside the profiler, so that the mapping is not recorded. PYTHONMALLOC and -X dev choose the
 * allocators after we have started: the first arena shows that they are chosen. Smaller requests
 * are for the frames of calls. */
static void *allocate_arena(void *context, size_t size)
{
    enum { SMALLEST_ARENA = 256 * 1024 };
    struct visit visit;
    if (!profiler_enter(&visit))
        return arenas.allocate(context, size);
    void *arena = arenas.allocate(context, size);
    if (size >= SMALLEST_ARENA && lock_try(&lock)) {
        wrap_domains(true);
        lock_release(&lock);
    }
    profiler_leave(&visit);
    return arena;
}

static void wrap_arenas(struct python_arena_allocator real)
{
    arenas = real;
    real.allocate = allocate_arena;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    python.set_arena_allocator(&real);
}

void python_objects_start(void)
{
    struct python_arena_allocator real;
    python.get_arena_allocator(&real);
    is_wrapped = false;
    if (real.allocate != allocate_arena)
        wrap_arenas(real);
}

void python_objects_resume(void)
{
    if (!lock_try(&lock))
        return;
    const struct module *module = module_numbered(python.module);
    struct python_arena_allocator outermost;
    python.get_arena_allocator(&outermost);
    /* It was unloaded, and has come back at the same address. */
    if ((uintptr_t)outermost.allocate - module->start < module->end - module->start)
        wrap_arenas(outermost);
    /* A process that we come to late has had its arenas. */
    wrap_domains(own_image_came_late() &&
                 !after_prefix(host_variable("PYTHONMALLOC") ?: "", "malloc"));
    lock_release(&lock);
}

/* Under tracemalloc's wrappers ours must stay. */
static void unwrap_domains(void)
{
    for (const struct domain *domain = domains; domain < domains + COUNT_OF(domains); domain++) {
        struct python_allocator outermost;
        python.get_allocator(domain->number, &outermost);
        if (outermost.malloc != domain->wrappers->malloc)
            return;
        python.set_allocator(domain->number, domain->real);
    }
    is_wrapped = false;
}

void python_objects_suspend(void)
{
    if (!lock_acquire(&lock))
        return;
    unwrap_domains();
    lock_release(&lock);
}
