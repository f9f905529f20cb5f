/* An allocator's entry points call one another, as realloc(NULL, size) calls malloc, and each is
 * hooked. So a wrapper counts its block after the call, and only if no inner one has. That leaves
 * nothing to undo when the call throws. */
#include "preload/attach/wrappers.h"

#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/runtime/v8/attach.h"
#include "preload/track/blocks.h"
#include "preload/track/runtime.h"
#include "preload/track/sampler.h"

/* No entry point has over five arguments, and all are integers or pointers. */
typedef uintptr_t entry_point(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
#define ARGUMENTS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, entry_point *real
#define CALL_REAL real(a, b, c, d, e)

_Static_assert(FILTER_MULTIPLIER == 1 << (32 - STRIP_BITS - FILTER_BITS) &&
                   FILTER_SHIFT == 32 - FILTER_BITS,
               "a gate finds a block's counter as strip_of does");

static bool start_is_awaited;

void wrappers_await_start(bool is_awaited)
{
    __atomic_store_n(&start_is_awaited, is_awaited, __ATOMIC_RELEASE);
}

static uintptr_t take_due(uintptr_t block, size_t size)
{
    if (unlikely(__atomic_load_n(&start_is_awaited, __ATOMIC_ACQUIRE))) {
        sampler_skip();
        return block;
    }
    block_allocated((void *)block, size);
    if (block && !this_thread.inside && own_image_came_late())
        v8_meet_if_unmet();
    return block;
}

/* Changes whenever this thread counts a block. */
static inline uint64_t count_so_far(void)
{
    return this_thread.countdown + ((uint64_t)this_thread.dues << 32);
}

static inline bool is_due(uint64_t count_before, size_t size)
{
    return count_so_far() == count_before && unlikely(sampler_due(size));
}

static uintptr_t plain_malloc_due(ARGUMENTS)
{
    return take_due(CALL_REAL, a);
}

static uintptr_t free_maybe_sampled(ARGUMENTS)
{
    block_freed((void *)a);
    return CALL_REAL;
}

#define ALLOCATION(name, size)                                       \
    static uintptr_t name(ARGUMENTS)                                 \
    {                                                                \
        uint64_t before = count_so_far();                            \
        uintptr_t block = CALL_REAL;                                 \
        return is_due(before, size) ? take_due(block, size) : block; \
    }

ALLOCATION(wrap_malloc, a)
ALLOCATION(wrap_calloc, (a * b))
ALLOCATION(wrap_memalign, b)

static uintptr_t wrap_posix_memalign(ARGUMENTS)
{
    uint64_t before = count_so_far();
    uintptr_t error = CALL_REAL;
    if (is_due(before, c))
        take_due((int)error ? 0 : *(uintptr_t *)a, c);
    return error;
}

static NOINLINE uintptr_t resize_sampled(ARGUMENTS, size_t size)
{
    unsigned recording = recording_number();
    struct resizing old = block_resizing((void *)a);
    uintptr_t block = CALL_REAL;
    if (recording != recording_number())
        return block;
    /* With a size of 0, NULL means that the block was freed. */
    if (block || size == 0)
        block_resized(&old, size);
    else
        block_not_resized(&old);
    return block;
}

#define RESIZING(name, size)                                              \
    static uintptr_t name(ARGUMENTS)                                      \
    {                                                                     \
        uint64_t before = count_so_far();                                 \
        uintptr_t block = unlikely(live_may_hold((void *)a))              \
                              ? resize_sampled(a, b, c, d, e, real, size) \
                              : CALL_REAL;                                \
        return is_due(before, size) ? take_due(block, size) : block;      \
    }

RESIZING(wrap_realloc, b)
RESIZING(wrap_recalloc, (b * c))

/* It failed if the block is still smaller than was asked. */
static uintptr_t wrap_xallocx(ARGUMENTS)
{
    size_t size = CALL_REAL;
    if (size < b)
        return size;
    struct resizing old = block_resizing((void *)a);
    block_resized(&old, size);
    if (sampler_due(size))
        take_due(a, size);
    return size;
}

struct hook_targets wrappers_targets(void)
{
    /* One by one, since a table would need relocating in every program as it starts. */
    struct hook_targets targets = {
        .countdown = (char *)&this_thread.countdown - (char *)__builtin_thread_pointer(),
        .filter = (uintptr_t)live_filter,
    };
    targets.wrappers[HOOK_PLAIN_MALLOC] = (uintptr_t)plain_malloc_due;
    targets.wrappers[HOOK_FREE] = (uintptr_t)free_maybe_sampled;
    targets.wrappers[HOOK_MALLOC] = (uintptr_t)wrap_malloc;
    targets.wrappers[HOOK_CALLOC] = (uintptr_t)wrap_calloc;
    targets.wrappers[HOOK_MEMALIGN] = (uintptr_t)wrap_memalign;
    targets.wrappers[HOOK_POSIX_MEMALIGN] = (uintptr_t)wrap_posix_memalign;
    targets.wrappers[HOOK_REALLOC] = (uintptr_t)wrap_realloc;
    targets.wrappers[HOOK_RECALLOC] = (uintptr_t)wrap_recalloc;
    targets.wrappers[HOOK_XALLOCX] = (uintptr_t)wrap_xallocx;
    return targets;
}
