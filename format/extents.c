/* See Documentation/admin-guide/mm/pagemap.rst. mincore would be simpler, but systemd's usual
 * filter of system calls forbids it on pain of death. */
#include "format/extents.h"

#include <unistd.h>

#define PAGE_EXCLUSIVE (1ULL << 56)
#define PAGE_GUARD (1ULL << 58)
#define PAGE_SHARED (1ULL << 61)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_PRESENT (1ULL << 63)

enum {
    SMALLEST_MEDIUM = 256 << 10,
    SAMPLE_PAGES = 32,
    FEWEST_SAMPLES = 8,
    MOST_SAMPLES = 512,
    CALL_EFFORT = 64,
    SAMPLE_EFFORT = 2 * (CALL_EFFORT + SAMPLE_PAGES),
    UNREADABLE = -1,
};

enum extent_class extent_class_of(const struct extent *extent)
{
    return extent->kind == EXTENT_THREAD_STACK ? THREAD_EXTENTS
           : extent->size >= SMALLEST_GIANT    ? GIANT_EXTENTS
           : extent->size >= SMALLEST_MEDIUM   ? MEDIUM_EXTENTS
                                               : SMALL_EXTENTS;
}

/* A page that was only read is the kernel's page of zeros. It looks like one that a fork shares. */
static bool takes_memory(const struct prober *prober, uint64_t entry)
{
    if (entry & PAGE_PRESENT)
        return entry & (PAGE_EXCLUSIVE | PAGE_SHARED) || prober->has_forked;
    return (entry & (PAGE_SWAPPED | PAGE_GUARD)) == PAGE_SWAPPED;
}

/* These all take page numbers, and return a count of pages or UNREADABLE. */
static int64_t count_all(struct prober *prober, uint64_t first, uint64_t end)
{
    int64_t found = 0;
    for (size_t count; first < end; first += count) {
        count = end - first < PROBE_WINDOW_PAGES ? end - first : PROBE_WINDOW_PAGES;
        size_t size = count * sizeof *prober->entries;
        prober->effort -= CALL_EFFORT + (int64_t)count / 4;
        if (prober->read(prober->page_map, prober->entries, size,
                         first * sizeof *prober->entries) != (long)size)
            return UNREADABLE;
        for (size_t i = 0; i < count; i++) {
            found += takes_memory(prober, prober->entries[i]);
            prober->effort -= (prober->entries[i] & PAGE_PRESENT) != 0;
        }
    }
    return found;
}

/* A stack is used from the top down. */
static int64_t count_from_top(struct prober *prober, uint64_t first, uint64_t end)
{
    int64_t found = 0;
    for (uint64_t count = SAMPLE_PAGES; first < end; end -= count, count = PROBE_WINDOW_PAGES) {
        count = end - first < count ? end - first : count;
        int64_t part = count_all(prober, end - count, end);
        if (part == UNREADABLE)
            return UNREADABLE;
        found += part;
        if (part == 0 || (count == SAMPLE_PAGES && part < SAMPLE_PAGES / 2) || prober->effort < 0)
            break;
    }
    return found;
}

struct window {
    uint64_t first;
    int64_t found; /* among SAMPLE_PAGES */
};

static struct window window_at(struct prober *prober, uint64_t first)
{
    return (struct window){first, count_all(prober, first, first + SAMPLE_PAGES)};
}

static int64_t interpolate(struct window low, struct window high)
{
    return (int64_t)(high.first - low.first) * (low.found + high.found) / (2 * SAMPLE_PAGES);
}

static bool are_unlike(struct window one, struct window other)
{
    return (one.found - other.found) * (one.found - other.found) > SAMPLE_PAGES * SAMPLE_PAGES / 4;
}

/* Memory is mostly written in long runs, whose edges are found by bisection. */
static int64_t count_between(struct prober *prober, struct window low, struct window high,
                             unsigned *spare_samples)
{
    int64_t found = 0;
    while (*spare_samples > 0 && are_unlike(low, high) && high.first - low.first > SAMPLE_PAGES) {
        struct window middle = window_at(prober, low.first + (high.first - low.first) / 2);
        --*spare_samples;
        if (middle.found == UNREADABLE)
            break;
        bool edge_is_lower = are_unlike(low, middle);
        found += edge_is_lower ? interpolate(middle, high) : interpolate(low, middle);
        *(edge_is_lower ? &high : &low) = middle;
    }
    return found + interpolate(low, high);
}

/* The windows are jittered, or they could keep in step with a stride of the program's. The same
 * ones are read each time, so that a figure changes only if the memory does. */
static int64_t count_by_sampling(struct prober *prober, uint64_t first, uint64_t end,
                                 unsigned samples)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15, last = end - SAMPLE_PAGES;
    uint64_t stride = (last - first) / samples;
    unsigned spare_samples = samples < SAMPLE_PAGES ? SAMPLE_PAGES : samples;
    struct window low = window_at(prober, first);
    int64_t found = 0;
    for (unsigned i = 0; i <= samples && low.found != UNREADABLE; i++) {
        uint64_t jitter = ((i + 1) * golden_ratio >> 48) * stride >> 16;
        struct window high = window_at(prober, i < samples ? first + i * stride + jitter : last);
        if (high.found != UNREADABLE)
            found += count_between(prober, low, high, &spare_samples);
        low = high;
    }
    return low.found == UNREADABLE ? UNREADABLE : found + low.found;
}

static int64_t count_pages(struct prober *prober, const struct extent *extent, uint64_t first,
                           uint64_t end, int64_t giants_effort)
{
    if (extent->kind == EXTENT_THREAD_STACK)
        return count_from_top(prober, first, end);
    if (extent->size < SMALLEST_GIANT || (int64_t)(end - first) * 2 <= giants_effort ||
        end - first <= 2ULL * FEWEST_SAMPLES * SAMPLE_PAGES)
        return count_all(prober, first, end);
    unsigned samples = FEWEST_SAMPLES;
    while (samples < MOST_SAMPLES && 2LL * samples * SAMPLE_EFFORT <= giants_effort)
        samples *= 2;
    /* A block's header is no sign of what follows it. */
    int64_t head = count_all(prober, first, first + SAMPLE_PAGES);
    int64_t rest = count_by_sampling(prober, first + SAMPLE_PAGES, end, samples);
    return head == UNREADABLE || rest == UNREADABLE ? UNREADABLE : head + rest;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A write takes MADV_FREE back, unseen. Without the kernel's count, the program is believed unless
 * it has freed the same pages again. */
static uint64_t take_lazily_freed(struct prober *prober, const struct extent *extent,
                                  uint64_t present)
{
    uint64_t most = least(extent->advised, present);
    if (prober->lazily_freed == LAZILY_FREED_UNKNOWN)
        return extent->advised <= extent->size ? most : 0;
    most = least(most, prober->lazily_freed);
    prober->lazily_freed -= most;
    return most;
}

bool extent_probe(struct prober *prober, struct extent *extent, int64_t giants_effort)
{
    uint64_t page = (uint64_t)getpagesize(), first = extent->start / page;
    uint64_t end = (extent->start + extent->size + page - 1) / page;
    int64_t found = first < end ? count_pages(prober, extent, first, end, giants_effort) : 0;
    if (found == UNREADABLE)
        return false;
    double share = found > 0 ? (double)found / (double)(end - first) : 0;
    uint64_t present = least((uint64_t)(share * (double)extent->bytes + 0.5), extent->bytes);
    extent->lazily_freed = take_lazily_freed(prober, extent, present);
    extent->resident = present - extent->lazily_freed;
    return true;
}
