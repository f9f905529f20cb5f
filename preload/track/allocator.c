#include "preload/track/allocator.h"

#include "format/text.h"
#include "preload/base/sys.h"
#include "preload/host/environment.h"
#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/record/recorder.h"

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

const char *allocator_identify(void)
{
    const struct link_map *image = next.allocator;
    if ((jemalloc_control = image_address_of(image, "mallctl")))
        return "jemalloc";
    if ((tcmalloc_property = image_address_of(image, "MallocExtension_GetNumericProperty")))
        return "tcmalloc";
    if (image_symbol(image, "mi_malloc"))
        return "mimalloc";
    if (!image_symbol(image, "gnu_get_libc_version"))
        return file_name_of(image->l_name);

    glibc_figures = image_address_of(image, "mallinfo2");
    const char *limit = host_variable("MALLOC_ARENA_MAX");
    arena_limit = limit ? scan_number(&limit) : 0;
    if (arena_limit == 0)
        arena_limit = (uint64_t)ARENAS_PER_PROCESSOR * sys_processors();
    return "glibc";
}

bool allocator_is_glibc(void)
{
    return glibc_figures != NULL;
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
    if (!has_few_free_chunks(vitals))
        return;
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

void allocator_measure(struct vitals *vitals)
{
    if (glibc_figures && vitals_has(vitals, VITAL_THREADS)) {
        most_threads = GREATER(most_threads, vitals->value[VITAL_THREADS]);
        vitals_set(vitals, VITAL_ALLOCATOR_ARENAS, LESSER(most_threads, arena_limit));
    }
    uint64_t before = sys_clock_us(CLOCK_MONOTONIC);
    if (before < resting_until)
        return;
    uint64_t work_before = sys_clock_us(CLOCK_THREAD_CPUTIME_ID);
    if (glibc_figures)
        measure_glibc(vitals);
    else if (jemalloc_control)
        measure_jemalloc(vitals);
    else if (tcmalloc_property)
        measure_tcmalloc(vitals);
    uint64_t work = sys_clock_us(CLOCK_THREAD_CPUTIME_ID) - work_before;
    if (work > QUICK_US)
        resting_until = before + work * REST_FACTOR;
}
