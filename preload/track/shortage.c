#include "preload/track/shortage.h"

#include "preload/base/sys.h"
#include "preload/host/next.h"
#include "preload/record/recorder.h"
#include "preload/track/capture.h"
#include "preload/track/commitments.h"
#include "preload/track/profiler.h"

/* An allocator asks the kernel for more than it was asked for, by up to one of glibc's arenas. */
static const uint64_t ROUNDING = 128 << 20;

/* Reading /proc takes longer than failing does, and a program may do little else. */
enum { FRESH_US = 10 * 1000 };

static struct next unchecked;
static bool is_watching;

/* Takes the limit that has the least room, if the request can have met it. */
static void consider(struct shortage_record *shortage, enum shortage_kind kind, uint64_t limit,
                     uint64_t used)
{
    uint64_t room = limit - LESSER(used, limit);
    if (limit == 0 || limit == RLIM_INFINITY || room - LESSER(room, ROUNDING) > shortage->asked ||
        (shortage->limit && shortage->limit - LESSER(shortage->used, shortage->limit) <= room))
        return;
    shortage->kind = kind;
    shortage->limit = limit;
    shortage->used = used;
}

static void find_limit(struct shortage_record *shortage)
{
    static struct commitments known;
    static uint64_t stale_at;
    uint64_t now = recorder_clock(), due = LOAD_RELAXED(stale_at);
    if (now >= due && __atomic_compare_exchange_n(&stale_at, &due, now + FRESH_US, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        known = commitments_read();
    consider(shortage, SHORTAGE_ADDRESS_SPACE, sys_limit(RLIMIT_AS), known.address_space);
    consider(shortage, SHORTAGE_DATA, sys_limit(RLIMIT_DATA), known.data);
    consider(shortage, SHORTAGE_COMMIT, known.commit_limit, known.committed);
}

COLD void shortage_refused(enum heap heap, size_t size)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    struct shortage_record shortage = {.kind = SHORTAGE_REFUSED, .asked = size};
    find_limit(&shortage);
    struct stack *stack = capture_stack(heap);
    recorder_shortage(stack, shortage);
    if (stack)
        stack_return(stack);
    if (shortage.limit)
        shortage_watch_if_limited();
    profiler_leave(&visit);
}

static inline void *checked(void *block, size_t size)
{
    if (unlikely(!block) && size > 0 && errno == ENOMEM)
        shortage_refused(HEAP_MALLOC, size);
    return block;
}

void shortage_after_allocation(size_t size)
{
    if (!LOAD_RELAXED(is_watching))
        checked(NULL, size);
}

static void *checked_malloc(size_t size)
{
    return checked(unchecked.malloc(size), size);
}

static void *checked_calloc(size_t count, size_t size)
{
    size_t total;
    return checked(unchecked.calloc(count, size),
                   __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

static void *checked_realloc(void *block, size_t size)
{
    return checked(unchecked.realloc(block, size), size);
}

static void *checked_aligned_alloc(size_t alignment, size_t size)
{
    return checked(unchecked.aligned_alloc(alignment, size), size);
}

static void *checked_memalign(size_t alignment, size_t size)
{
    return checked(unchecked.memalign(alignment, size), size);
}

static int checked_posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = unchecked.posix_memalign(block, alignment, size);
    if (unlikely(error == ENOMEM))
        shortage_refused(HEAP_MALLOC, size);
    return error;
}

static bool is_limited(void)
{
    return overcommit_is_strict() || sys_limit(RLIMIT_AS) != RLIM_INFINITY ||
           sys_limit(RLIMIT_DATA) != RLIM_INFINITY;
}

void shortage_watch_if_limited(void)
{
    if (LOAD_RELAXED(is_watching) || !is_limited() ||
        __atomic_exchange_n(&is_watching, true, __ATOMIC_RELAXED))
        return;
    unchecked = next;
#define WATCH(name) __atomic_store_n(&next.name, checked_##name, __ATOMIC_RELEASE)
    WATCH(malloc);
    WATCH(calloc);
    WATCH(realloc);
    WATCH(aligned_alloc);
    WATCH(memalign);
    WATCH(posix_memalign);
}
