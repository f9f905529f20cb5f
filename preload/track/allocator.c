#include "preload/track/allocator.h"

#include "format/text.h"
#include "preload/base/sys.h"
#include "preload/host/environment.h"
#include "preload/host/image.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/thread.h"
#include "preload/record/identity.h"
#include "preload/record/recorder.h"
#include "preload/stack/modules.h"
#include "preload/stack/unwind.h"

#include <sys/single_threaded.h>

enum {
    SMALLEST_CHUNK = 32,
    QUICK_CHUNKS = 16 * 1024, /* mallinfo2 visits each free chunk, at up to 160 ns each */
    QUICK_US = 2000,
    REST_FACTOR = 20000, /* after a slow answer, wait this many times as long as it took */
    ARENAS_PER_PROCESSOR = 8,
};

static struct mallinfo2 (*glibc_figures)(void);
static int (*jemalloc_control)(const char *, void *, size_t *, void *, size_t);
static int (*tcmalloc_property)(const char *, size_t *);
static uint64_t arena_limit, most_threads, resting_until;
static const char *arena_limit_setter;
static bool has_started;
static const struct linked_allocator *linked;

static void set_arena_limit(const char *digits, const char *setter)
{
    uint64_t limit = digits ? scan_number(&digits) : 0;
    arena_limit = limit ?: arena_limit;
    arena_limit_setter = limit ? setter : arena_limit_setter;
}

/* The tunable overrides the variable, and a later one an earlier. */
static void read_arena_limit(void)
{
    set_arena_limit(host_variable("MALLOC_ARENA_MAX"), "MALLOC_ARENA_MAX");
    for (const char *tunable = host_variable("GLIBC_TUNABLES") ?: ""; *tunable;) {
        set_arena_limit(after_prefix(tunable, "glibc.malloc.arena_max="), "GLIBC_TUNABLES");
        tunable += strcspn(tunable, ":");
        tunable += *tunable == ':';
    }
}

void allocator_limit_arenas(uint64_t limit)
{
    STORE_RELAXED(arena_limit, limit);
    STORE_RELAXED(arena_limit_setter, "mallopt");
}

const char *allocator_identify(void)
{
    const struct link_map *image = next.allocator;
    if ((jemalloc_control = image_address_of(image, "mallctl")))
        return "jemalloc";
    if ((tcmalloc_property = image_address_of(image, "MallocExtension_GetNumericProperty")))
        return "tcmalloc";
    if (image_symbol(image, "mi_malloc"))
        return "mimalloc";
    if (image != next.libc)
        return file_name_of(image->l_name);

    glibc_figures = image_address_of(image, "mallinfo2");
    read_arena_limit();
    if (arena_limit == 0)
        arena_limit = (uint64_t)ARENAS_PER_PROCESSOR * sys_processors();
    return "glibc";
}

void allocator_is_linked_in(const struct linked_allocator *allocator)
{
    if (!allocator->name[0])
        return;
    linked = allocator;
    /* Its locks could be held by any of the program's frames, and glibc's figures are not its. */
    glibc_figures = NULL;
    jemalloc_control = NULL;
    tcmalloc_property = NULL;
    recorder_fact(FACT_ALLOCATOR, allocator->name);
    recorder_fact(FACT_LINKED_ALLOCATOR, allocator->name);
    identity_add_linked_allocator(allocator->name);
}

bool allocator_maps_at(frame_t frame)
{
    unsigned module = frame_module(frame);
    if (module == NO_MODULE || module == NAMED_FRAMES)
        return false;
    uintptr_t bias = module_numbered(module)->bias, address = frame_address(frame) - bias;
    if (!linked || bias != image_after(NULL)->l_addr)
        return bias == next.allocator->l_addr;
    for (size_t i = 0; i < MAPPER_LIMIT; i++) {
        if (address > linked->mappers[i].start && address <= linked->mappers[i].end)
            return true;
    }
    return false;
}

bool allocator_is_glibc(void)
{
    return glibc_figures != NULL;
}

bool allocator_is_sanitizer(void)
{
    return image_symbol(next.allocator, "__sanitizer_get_allocated_size") != NULL;
}

void allocator_has_started(void)
{
    has_started = true;
}

static void set_figures(struct vitals *vitals, uint64_t used, uint64_t held)
{
    vitals_set(vitals, VITAL_ALLOCATOR_USED, used);
    vitals_set(vitals, VITAL_ALLOCATOR_FREE, held - LESSER(used, held));
}

/* There cannot be more free chunks than there ever were blocks, or than fit in the memory that
 * the live heap leaves over. */
static bool has_few_free_chunks(const struct vitals *vitals)
{
    struct heap_totals heap = recorder_totals(HEAP_MALLOC);
    uint64_t held = vitals->value[VITAL_RESIDENT_ANONYMOUS] + vitals->value[VITAL_SWAPPED];
    return heap.most_objects <= QUICK_CHUNKS ||
           (held >= heap.live_bytes && (held - heap.live_bytes) / SMALLEST_CHUNK <= QUICK_CHUNKS);
}

static void measure_glibc(struct vitals *vitals)
{
    struct mallinfo2 figures = glibc_figures();
    uint64_t used = figures.uordblks + figures.hblkhd;
    set_figures(vitals, used, used + figures.fordblks);
}

static bool ask_jemalloc(const char *name, size_t *value)
{
    size_t size = sizeof *value;
    return jemalloc_control(name, value, &size, NULL, 0) == 0;
}

static void measure_jemalloc(struct vitals *vitals)
{
    uint64_t epoch = 1; /* writing it refreshes the figures */
    size_t used, resident;
    if (jemalloc_control("epoch", NULL, NULL, &epoch, sizeof epoch) == 0 &&
        ask_jemalloc("stats.allocated", &used) && ask_jemalloc("stats.resident", &resident))
        set_figures(vitals, used, resident);
}

static void measure_tcmalloc(struct vitals *vitals)
{
    size_t used, mapped, returned;
    if (tcmalloc_property("generic.current_allocated_bytes", &used) &&
        tcmalloc_property("generic.heap_size", &mapped) &&
        tcmalloc_property("tcmalloc.pageheap_unmapped_bytes", &returned))
        set_figures(vitals, used, mapped - returned);
}

void allocator_count_arenas(struct vitals *vitals)
{
    if (glibc_figures && vitals_has(vitals, VITAL_THREADS)) {
        most_threads = GREATER(most_threads, vitals->value[VITAL_THREADS]);
        vitals_set(vitals, VITAL_ALLOCATOR_ARENAS, LESSER(most_threads, LOAD_RELAXED(arena_limit)));
        static struct {
            const char *setter;
            int pid;
        } told;
        const char *setter = LOAD_RELAXED(arena_limit_setter);
        if (setter && (told.setter != setter || told.pid != lineage.pid))
            recorder_fact(FACT_ARENA_LIMIT, setter);
        told.setter = setter;
        told.pid = lineage.pid;
    }
}

/* Code that holds a lock which the allocator's figures, or a thread inside it, may wait for. */
static bool is_system_code(frame_t frame)
{
    unsigned module = frame_module(frame);
    if (module == NO_MODULE)
        return false;
    uintptr_t bias = module_numbered(module)->bias;
    return bias == next.allocator->l_addr || bias == next.libc->l_addr || bias == _r_debug.r_ldbase;
}

/* mallctl, malloc_stats, fork and dlopen all allocate with locks held, and a signal can come
 * anywhere. So the whole stack must be there, with libc only where it starts the thread, and where
 * it calls us from exit. */
static bool shows_only_plain_calls(const struct stack *stack, bool at_exit)
{
    enum { PROGRAM_START_FRAMES = 3 }; /* _start, __libc_start_main and its helper */
    size_t first = 0, end = stack->depth;
    for (size_t i = 0; i < end; i++) {
        if (stack->frames[i] == GAP_FRAME)
            return false;
    }
    while (at_exit && first < end && is_system_code(stack->frames[first]))
        first++;
    end -= LESSER(end - first, PROGRAM_START_FRAMES);
    while (first < end && !is_system_code(stack->frames[first]))
        first++;
    /* A stack too short to show a caller is that of a thread which libc is starting or ending. */
    bool has_caller = at_exit || (stack->depth > 0 && !is_system_code(stack->frames[0]));
    return first == end && has_caller && !stack->in_signal_handler && !(stack->flags & STACK_CUT);
}

/* Only glibc's and jemalloc's fork handlers free the locks that other threads held. */
static bool may_have_inherited_locks(void)
{
    return this_thread.forking || lineage.missed_a_fork ||
           (tcmalloc_property && lineage.was_forked && !__libc_single_threaded);
}

bool allocator_may_be_asked(const struct vitals *vitals, bool at_exit)
{
    bool is_quick =
        glibc_figures ? has_few_free_chunks(vitals) : jemalloc_control || tcmalloc_property;
    if (!has_started || !is_quick || may_have_inherited_locks() ||
        sys_clock_us(CLOCK_MONOTONIC) < LOAD_RELAXED(resting_until))
        return false;
    struct stack *stack = stack_borrow(HEAP_MALLOC);
    if (!stack)
        return false;
    unwind(stack);
    bool is_plain = shows_only_plain_calls(stack, at_exit);
    stack_return(stack);
    return is_plain;
}

void allocator_measure(struct vitals *vitals)
{
    uint64_t work_before = sys_clock_us(CLOCK_THREAD_CPUTIME_ID);
    if (glibc_figures)
        measure_glibc(vitals);
    else if (jemalloc_control)
        measure_jemalloc(vitals);
    else if (tcmalloc_property)
        measure_tcmalloc(vitals);
    uint64_t work = sys_clock_us(CLOCK_THREAD_CPUTIME_ID) - work_before;
    if (work > QUICK_US)
        STORE_RELAXED(resting_until, sys_clock_us(CLOCK_MONOTONIC) + work * REST_FACTOR);
}
