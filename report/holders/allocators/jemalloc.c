/* A region of a slab is in use if its bit is clear, unless it waits in a thread's cache. */
#include "report/holders/allocators/jemalloc.h"

#include <sys/param.h>

/* Records and leaves come from blocks of at least this size and alignment. */
enum { BASE_BLOCK = 2 << 20 };

enum { LARGEST_TLS = 64 << 10, LARGEST_SLAB_REGIONS = 1 << 13, LAST_SIZE_CLASS = 170 };

/* A thread's cache has a bin of three words for each size class. */
enum { BIN_SIZE = 24, FEWEST_BINS = 16 };

/* What differs between versions and builds. */
struct build {
    unsigned class_shift; /* in a record's bits; the state is just below it */
    unsigned state_bits;
    unsigned quantum;
};

struct reading {
    struct native_heap *heap;
    const struct image *image;
    struct extents extents;
    struct build build;
    size_t first; /* of its blocks */
    bool *is_free;
};

/* 8, then steps of the quantum, and then four classes to each doubling. */
static uint64_t class_size(unsigned class, unsigned quantum)
{
    if (quantum > 8 && class -- == 0)
        return 8;
    if (class < 4)
        return (class + 1ULL) * quantum;
    return (5ULL + class % 4) * quantum << (class / 4 - 1);
}

static uint64_t extent_size(const struct reading *reading, const struct extent *extent)
{
    uint64_t size = image_word(reading->image, extent->record + RECORD_SIZE);
    return size < ADDRESS_LIMIT ? rounddown(size, 1ULL << reading->extents.page_bits) : 0;
}

/* 0 while it is in use. */
static uint64_t state_of(uint64_t bits, struct build build)
{
    return bits >> (build.class_shift - build.state_bits) & ((1U << build.state_bits) - 1);
}

static bool is_active(const struct reading *reading, const struct extent *extent,
                      struct build build)
{
    uint64_t bits = image_word(reading->image, extent->record);
    return state_of(bits, build) == 0 && extent->size_class < LAST_SIZE_CLASS &&
           (bits >> build.class_shift & UINT8_MAX) == extent->size_class;
}

/* A slab has no spare bytes, and a large block has at most a page of padding. Since 5.3.1 a large
 * one need not fill its class. */
static bool fits(const struct reading *reading, const struct extent *extent, struct build build)
{
    uint64_t size = extent_size(reading, extent), page = 1ULL << reading->extents.page_bits;
    uint64_t block = class_size(extent->size_class, build.quantum);
    return extent->is_slab ? size > 0 && size % block == 0 && size / block <= LARGEST_SLAB_REGIONS
                           : size >= block - block / 4 && size <= block + page;
}

/* The build that makes sense of the most extents. Returns false if none does: other memory can look
 * like the tree by chance. */
static bool choose_build(struct reading *reading)
{
    static const struct build builds[] = {
        {20, 3, 16}, {20, 3, 8}, /* 5.3 */
        {18, 2, 16}, {18, 2, 8}, /* 5.1 and 5.2 */
        {17, 2, 16}, {17, 2, 8}, /* 5.0 */
    };
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        size_t count = 0;
        array_each(extent, &reading->extents.all)
            count += is_active(reading, extent, builds[i]) && fits(reading, extent, builds[i]);
        if (count > most)
            reading->build = builds[i];
        most = MAX(most, count);
    }
    return most > 0;
}

/* Its memory is left unclaimed if its record makes no sense. */
static void add_extent(struct reading *reading, const struct extent *extent, struct range range)
{
    struct native_heap *heap = reading->heap;
    const struct page *record = image_page(reading->image, extent->record);
    bool active = is_active(reading, extent, reading->build);
    bool is_free = state_of(image_word(reading->image, extent->record), reading->build) != 0;
    if (!record->is_whole || (active ? !fits(reading, extent, reading->build) : !is_free)) {
        heap->damaged_bytes += image_bytes_within(reading->image, range);
        return;
    }
    array_push(&heap->claimed, range);
    if (!active || extent->is_slab)
        array_push(&heap->pooled, range);
    if (!active)
        return;
    uint64_t size = class_size(extent->size_class, reading->build.quantum), free_bits = 0;
    if (!extent->is_slab)
        array_push(
            &heap->blocks,
            (struct block){extent->address, MIN(size, range.end - extent->address), BLOCK_EXACT});
    for (uint64_t i = 0; extent->is_slab && i < (range.end - range.start) / size; i++) {
        if (i % 64 == 0)
            free_bits = image_word(reading->image, extent->record + RECORD_BITMAP + i / 8);
        if (!(free_bits >> i % 64 & 1))
            array_push(&heap->blocks, (struct block){range.start + i * size, size, BLOCK_EXACT});
    }
}

/* Returns SIZE_MAX if no block has the address. */
static size_t block_around(const struct reading *reading, uint64_t address)
{
    const struct block *blocks = reading->heap->blocks.items + reading->first;
    size_t count = reading->heap->blocks.count - reading->first;
    size_t below = count_starting_by(blocks, count, sizeof *blocks, address);
    return below > 0 && range_has(block_range(blocks[below - 1]), address) ? below - 1 : SIZE_MAX;
}

/* The blocks in a bin are a part of one array. The rest of it is stale.
 *
 *   5.3      [ first | statistics | low 16 bits of: a low-water mark, the start, the end ]
 *   before   [ a low-water mark, the count | statistics | the end ] */
static struct range cached_in(const struct reading *reading, uint64_t pointer_place)
{
    uint64_t pointer = image_word(reading->image, pointer_place);
    if (reading->build.state_bits == 3) {
        uint16_t end = (uint16_t)(image_word(reading->image, pointer_place + 16) >> 32);
        return (struct range){pointer, pointer + (uint16_t)(end - pointer)};
    }
    uint16_t count = (uint16_t)(image_word(reading->image, pointer_place - 16) >> 32);
    return (struct range){pointer - 8ULL * count, pointer};
}

/* Returns how many bins start here: their pointers rise through one block. */
static size_t count_bins(const struct reading *reading, uint64_t place, size_t *array)
{
    uint64_t last = image_word(reading->image, place);
    *array = block_around(reading, last);
    size_t count = 0;
    for (uint64_t pointer; *array != SIZE_MAX; count++, last = pointer) {
        pointer = image_word(reading->image, place + count * BIN_SIZE);
        if (pointer < last || pointer % 8 || block_around(reading, pointer - (count > 0)) != *array)
            break;
    }
    return count;
}

static void free_cached(struct reading *reading, const struct thread *thread, struct range storage)
{
    for (uint64_t place = roundup(storage.start, 8); place < storage.end; place += 8) {
        size_t array, bins = count_bins(reading, place, &array);
        /* Before 5.3 the bins for large blocks stand apart, and may be few. */
        if (bins == 0 || (bins < FEWEST_BINS && !reading->is_free[array]))
            continue;
        struct range whole = block_range(reading->heap->blocks.items[reading->first + array]);
        if (!reading->is_free[array])
            array_push(&reading->heap->caches, (struct thread_cache){thread, whole});
        reading->is_free[array] = true;
        for (size_t bin = 0; bin < bins; bin++, place += BIN_SIZE) {
            struct range cached = cached_in(reading, place);
            if (cached.start < whole.start || cached.end > whole.end)
                continue;
            for (struct words at = words_of(reading->image, cached); words_next(&at);) {
                size_t block = block_around(reading, at.value);
                if (block != SIZE_MAX)
                    reading->is_free[block] = true;
            }
        }
        place -= BIN_SIZE;
    }
}

static void drop_cached_blocks(struct reading *reading)
{
    struct native_heap *heap = reading->heap;
    const struct loaded *module = reading->extents.module;
    reading->is_free = xcalloc(heap->blocks.count - reading->first, sizeof *reading->is_free);
    array_each(thread, &reading->image->target->threads) {
        uint64_t storage = module_tls(module, reading->image, thread);
        if (storage)
            free_cached(reading, thread,
                        (struct range){storage, storage + MIN(module->tls_size, LARGEST_TLS)});
    }
    heap_drop_free(heap, reading->first, reading->is_free);
    free(reading->is_free);
}

static struct range base_blocks_around(struct range range)
{
    return (struct range){rounddown(range.start, BASE_BLOCK), roundup(range.end, BASE_BLOCK)};
}

static void add_record_blocks(const struct extents *extents, struct ranges *ranges)
{
    uint64_t last = 0;
    array_each(extent, &extents->all) {
        struct range block = base_blocks_around((struct range){extent->record, extent->record + 1});
        if (block.start != last)
            array_push(ranges, block);
        last = block.start;
    }
}

struct range jemalloc_extent_by(const struct native_heap *heap, const struct image *image,
                                uint64_t pointer)
{
    uint64_t record = rounddown(pointer, RECORD_ALIGNMENT);
    for (int i = 0; i < 2 && ranges_have(&heap->records, record); i++, record -= RECORD_BITMAP) {
        uint64_t start = image_word(image, record + RECORD_ADDRESS);
        uint64_t size = image_word(image, record + RECORD_SIZE);
        if (ranges_have(&heap->claimed, start) && size >= PAGE_BYTES && size < start)
            return (struct range){start, start + rounddown(size, PAGE_BYTES)};
    }
    return (struct range){0};
}

void want_jemalloc(struct image *image, const struct modules *modules)
{
    struct extents extents;
    extents_find(&extents, image, modules);
    add_record_blocks(&extents, &image->wanted);
    if (extents.module) {
        uint64_t storage = 0;
        array_each(module, &modules->all)
            storage += module->tls_size;
        image->wanted_near_threads += MIN(storage, LARGEST_TLS);
    }
    extents_free(&extents);
}

void read_jemalloc(struct native_heap *heap, const struct image *image,
                   const struct modules *modules)
{
    struct reading reading = {heap, image, .first = heap->blocks.count};
    extents_find(&reading.extents, image, modules);
    const struct loaded *module = reading.extents.module;
    if (!choose_build(&reading)) {
        extents_free(&reading.extents);
        return;
    }
    array_reserve(&heap->blocks, 1);
    uint64_t end = 0;
    array_each(extent, &reading.extents.all) {
        uint64_t start = rounddown(extent->address, 1ULL << reading.extents.page_bits);
        struct range range = {start, start + extent_size(&reading, extent)};
        if (start < end || !target_mapping(image->target, range.end - 1))
            continue;
        add_extent(&reading, extent, range);
        end = range.end;
    }
    drop_cached_blocks(&reading);

    add_record_blocks(&reading.extents, &heap->records);
    array_each(leaf, &reading.extents.leaves)
        array_push(&heap->records, base_blocks_around(*leaf));
    array_each(range, &heap->records)
        array_push(&heap->claimed, *range);
    array_push(&heap->code, (struct range){module->module.start, module->module.end});
    heap_settle(heap, reading.first, "jemalloc");
    extents_free(&reading.extents);
}
