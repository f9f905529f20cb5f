/* struct malloc_state has had this tail since glibc 2.27, while what is before `top` has changed:
 *
 *   [ ... | fast bins | top | last remainder | 127 bins | map | next | ... | system_mem | ... ]
 *
 * The main arena is a variable of the C library. Each other one has heaps, which are aligned:
 *
 *   [ arena | previous heap | size | ... ] [ the arena, in its first heap ] [ chunks ... ] */
#include "report/holders/allocators/glibc.h"

#include "report/symbols/addresses.h"

#include <sys/param.h>

/* From `top`. */
enum { BINS = 16, BIN_COUNT = 127, NEXT = 2064, SYSTEM_MEM = 2088, ARENA_END = 2104 };
enum { FAST_BIN_COUNT = 10, LONGEST_HEAD = 96 };

enum { MOST_ARENAS = 1 << 14, SMALLEST_HEAP_ALIGNMENT = 1 << 20, SOUND_RUN = 8 };
#define LARGEST_ALIGNMENT (1ULL << 32)

bool chunks_start_at(const struct image *image, uint64_t chunk, uint64_t end)
{
    for (int i = 0; i < SOUND_RUN && chunk + CHUNK_HEADER < end; i++) {
        uint64_t size = chunk_size(image, chunk);
        if (size == CHUNK_HEADER && i > 0)
            return true;
        if (size < SMALLEST_CHUNK || size % CHUNK_HEADER || size > end - chunk ||
            image_word(image, chunk + 8) & IS_MMAPPED)
            return false;
        chunk += size;
    }
    return true;
}

static bool is_arena(const struct image *image, uint64_t top)
{
    uint64_t last_bin = top + BINS + (BIN_COUNT - 1) * 16;
    for (uint64_t bin = top + BINS; bin < last_bin; bin += 8) {
        if (!image_word(image, bin))
            return false;
    }
    /* No size belongs in the last bin, and an empty bin points at itself as if it were a chunk. */
    return image_word(image, last_bin) == last_bin - CHUNK_HEADER &&
           image_word(image, last_bin + 8) == last_bin - CHUNK_HEADER;
}

/* Returns the address of the arena's `top`, or 0. From above, since any empty bin looks like the
 * last. */
static uint64_t top_of(const struct image *image, uint64_t arena)
{
    for (uint64_t top = arena + LONGEST_HEAD; top > arena; top -= 8) {
        if (is_arena(image, top))
            return top;
    }
    return 0;
}

/* Of the arenas, only the main one is in a file's mapping, or in a small one beside it. */
static uint64_t find_main_top(const struct image *image)
{
    enum { SMALL_MAPPING = 64 << 10 };
    array_each(mapping, &image->target->mappings) {
        if (!mapping->is_writable || mapping->is_shared ||
            (!mapping->path[0] && mapping->end - mapping->start > SMALL_MAPPING))
            continue;
        for (struct words at = words_of(image, (struct range){mapping->start, mapping->end});
             words_next(&at);) {
            uint64_t top = at.address - BINS - (BIN_COUNT - 1) * 16;
            if (at.value == at.address - CHUNK_HEADER && is_arena(image, top) &&
                top_of(image, image_word(image, top + NEXT)))
                return top;
        }
    }
    return 0;
}

static void add_fast_bins(struct arenas *arenas, const struct image *image, uint64_t top)
{
    for (uint64_t i = 0; i < FAST_BIN_COUNT; i++) {
        uint64_t chunk = image_word(image, top - 8 * (FAST_BIN_COUNT - i));
        if (chunk && chunk_size(image, chunk) == SMALLEST_CHUNK + CHUNK_HEADER * i)
            array_push(&arenas->fast_bins, chunk);
    }
}

static uint64_t mapped_start(const struct target *target, const struct mapping *mapping)
{
    while (mapping > target->mappings.items && mapping[-1].end == mapping->start &&
           mapping[-1].is_writable && !mapping[-1].path[0])
        mapping--;
    return mapping->start;
}

/* If the main arena had to leave the program break, the rest of it is found among the strays. */
static void add_main_heap(struct arenas *arenas, const struct image *image, uint64_t top)
{
    uint64_t last = image_word(image, top);
    const struct mapping *mapping = target_mapping(image->target, last);
    if (!mapping || mapping->path[0] || last % CHUNK_HEADER)
        return;
    uint64_t end = last + chunk_size(image, last), size = image_word(image, top + SYSTEM_MEM);
    if (end % PAGE_BYTES || end == last || !target_mapping(image->target, end - 1))
        end = mapping->end;
    uint64_t start = roundup(end - MIN(size, end - mapped_start(image->target, mapping)), 16);
    array_push(&arenas->segments, (struct segment){{MIN(start, last), end}, .top = last});
}

/* Heaps are aligned to 64 MiB, unless huge pages were asked for. */
static uint64_t heap_around(const struct image *image, uint64_t address, uint64_t arena)
{
    for (uint64_t size = SMALLEST_HEAP_ALIGNMENT; size <= LARGEST_ALIGNMENT; size *= 2) {
        uint64_t heap = rounddown(address, size);
        if (image_word(image, heap) == arena && image_word(image, heap + 16) > address - heap &&
            image_word(image, heap + 16) <= LARGEST_ALIGNMENT)
            return heap;
    }
    return 0;
}

static void add_heaps(struct arenas *arenas, const struct image *image, uint64_t arena,
                      uint64_t top, struct map *seen)
{
    uint64_t last = image_word(image, top), first_heap = rounddown(arena, PAGE_BYTES);
    bool added;
    for (uint64_t heap = heap_around(image, last, arena);
         heap && heap % PAGE_BYTES == 0 && image_word(image, heap) == arena;
         heap = image_word(image, heap + 8)) {
        map_intern(seen, &heap, sizeof heap, &added);
        const struct mapping *mapping = target_mapping(image->target, heap);
        if (!added || !mapping)
            return;
        uint64_t start =
            roundup(heap == first_heap ? top + ARENA_END : heap + arena - first_heap, 16);
        uint64_t end = heap + MIN(image_word(image, heap + 16), LARGEST_ALIGNMENT);
        if (start >= end)
            return;
        /* A heap that has shrunk keeps its mapping. */
        array_push(&arenas->headers, (struct range){heap, start});
        array_push(&arenas->headers,
                   (struct range){end, MIN(heap + image_word(image, heap + 24), mapping->end)});
        array_push(&arenas->segments,
                   (struct segment){{start, end}, .top = last >= start && last < end ? last : 0});
    }
}

/* Since glibc 2.43 it ends a header short of its mapping. */
static bool is_mapped_chunk(const struct image *image, uint64_t base, uint64_t lead)
{
    uint64_t size = chunk_size(image, base + lead);
    return (image_word(image, base + lead + 8) & CHUNK_FLAGS) == IS_MMAPPED && size > 0 &&
           size < ADDRESS_LIMIT && (lead + size + CHUNK_HEADER) % PAGE_BYTES <= CHUNK_HEADER;
}

/* memalign() leaves the first header as it was, and writes another further on. */
static uint64_t lead_of(const struct image *image, uint64_t base)
{
    for (uint64_t alignment = 32; alignment < chunk_size(image, base); alignment *= 2) {
        uint64_t lead = roundup(base + CHUNK_HEADER, alignment) - CHUNK_HEADER - base;
        lead += lead < SMALLEST_CHUNK ? alignment : 0;
        uint64_t recorded;
        if (is_mapped_chunk(image, base, lead) &&
            target_read(image->target, base + lead, &recorded, sizeof recorded) && recorded == lead)
            return lead;
    }
    return 0;
}

/* Returns the end of a piece of the main arena that starts here, or 0. Fenceposts close it. */
static uint64_t stray_heap_end(const struct image *image, uint64_t chunk, uint64_t end)
{
    if ((image_word(image, chunk + 8) & CHUNK_FLAGS) != PREV_INUSE)
        return 0;
    for (uint64_t size; (size = chunk_size(image, chunk)) <= end - chunk; chunk += size) {
        if (size == CHUNK_HEADER && chunk_size(image, chunk + size) == CHUNK_HEADER &&
            (chunk + 2 * size) % PAGE_BYTES == 0)
            return chunk + 2 * size;
        if (size < CHUNK_HEADER || size % CHUNK_HEADER)
            break;
    }
    return 0;
}

/* Nothing lists the mapped chunks, so every page of anonymous memory is tried. */
static void add_strays(struct arenas *arenas, const struct image *image, struct range range,
                       bool may_have_heaps)
{
    for (uint64_t at = roundup(range.start, PAGE_BYTES); at < range.end; at += PAGE_BYTES) {
        size_t next = ranges_from(&image->present, at);
        if (next == image->present.count ||
            (at = MAX(at, image->present.items[next].start)) >= range.end)
            return;
        if (image_word(image, at) != 0)
            continue;
        struct segment segment = {{at, 0}, .is_mapped = is_mapped_chunk(image, at, 0)};
        if (segment.is_mapped) {
            segment.lead = lead_of(image, at);
            segment.range.end =
                roundup(at + segment.lead + chunk_size(image, at + segment.lead), PAGE_BYTES);
        } else if (may_have_heaps) {
            segment.range.end = stray_heap_end(image, at, range.end);
        }
        if (segment.range.end > at && segment.range.end <= range.end) {
            array_push(&arenas->segments, segment);
            at = segment.range.end - PAGE_BYTES;
        }
    }
}

static void find_strays(struct arenas *arenas, const struct image *image,
                        const struct ranges *claimed, bool may_have_heaps)
{
    struct ranges anonymous = {0}, taken = {0}, rest = {0};
    array_each(mapping, &image->target->mappings) {
        if (!mapping->is_shared && (!mapping->path[0] || strstr(mapping->path, "anon_hugepage")))
            array_push(&anonymous, (struct range){mapping->start, mapping->end});
    }
    array_each(segment, &arenas->segments)
        array_push(&taken, segment->range);
    array_each(range, claimed)
        array_push(&taken, *range);
    ranges_normalize(&anonymous);
    ranges_normalize(&taken);
    array_each(range, &anonymous)
        ranges_subtract(*range, &taken, &rest);
    array_each(range, &rest)
        add_strays(arenas, image, *range, may_have_heaps);
    array_free(&anonymous);
    array_free(&taken);
    array_free(&rest);
}

/* In a core the heap comes before the C library, so a cut one may have chunks and no arena. */
static void add_orphans(struct arenas *arenas, const struct image *image)
{
    array_each(mapping, &image->target->mappings) {
        struct range kept = {mapping->start, mapping->start + mapping->core_size};
        if (image->target->missing > 0 && !mapping->path[0] && image_word(image, kept.start) == 0 &&
            image_word(image, kept.start + 8) & PREV_INUSE &&
            chunks_start_at(image, kept.start, mapping->end))
            array_push(&arenas->segments, (struct segment){.range = kept});
    }
}

void arenas_find(struct arenas *arenas, const struct image *image, const struct ranges *claimed)
{
    *arenas = (struct arenas){.main = find_main_top(image)};
    if (!arenas->main) {
        add_orphans(arenas, image);
        return;
    }
    add_main_heap(arenas, image, arenas->main);
    const struct segment *first = arenas->segments.items;
    bool is_scattered = !first || first->range.end - first->range.start + CHUNK_HEADER <
                                      image_word(image, arenas->main + SYSTEM_MEM);
    array_push(&arenas->headers,
               (struct range){arenas->main - 8 * FAST_BIN_COUNT, arenas->main + ARENA_END});
    struct map seen = {0};
    uint64_t top = arenas->main;
    for (int i = 0; i < MOST_ARENAS; i++) {
        add_fast_bins(arenas, image, top);
        uint64_t arena = image_word(image, top + NEXT);
        top = top_of(image, arena);
        if (!top || top == arenas->main)
            break;
        add_heaps(arenas, image, arena, top, &seen);
    }
    map_free(&seen);
    find_strays(arenas, image, claimed, is_scattered);
    array_sort(&arenas->segments, compare_addresses);
}

void arenas_free(struct arenas *arenas)
{
    array_free(&arenas->segments);
    array_free(&arenas->fast_bins);
    array_free(&arenas->headers);
}
