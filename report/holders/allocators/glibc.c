/* A chunk is in use if the next one says so, unless it waits in a fast bin or a thread's cache. */
#include "report/holders/allocators/glibc.h"

#include <sys/param.h>

/* A thread's cache is a chunk of counts and then of first entries: 64 of each until glibc 2.41,
 * and 76 since. The first 64 are for one size each. */
enum { SMALL_CACHE_BINS = 64, LARGE_CACHE_BINS = 76, CACHE_BYTES_PER_BIN = 2 + 8 };

struct walk {
    struct native_heap *heap;
    const struct image *image;
    size_t first; /* of its blocks */
    ARRAY(size_t) caches;
    bool *is_free;
};

static size_t cache_bins(uint64_t size)
{
    size_t bins = size / CACHE_BYTES_PER_BIN;
    return bins == SMALL_CACHE_BINS || bins == LARGE_CACHE_BINS ? bins : 0;
}

static void add_chunk(struct walk *walk, uint64_t chunk, uint64_t size)
{
    if (cache_bins(size - 8))
        array_push(&walk->caches, walk->heap->blocks.count);
    array_push(&walk->heap->blocks, (struct block){chunk + CHUNK_HEADER, size - 8, BLOCK_CHUNK});
}

static bool is_sound(uint64_t header, uint64_t room)
{
    uint64_t size = header & ~(uint64_t)CHUNK_FLAGS;
    return size >= SMALLEST_CHUNK && size % CHUNK_HEADER == 0 && size <= room &&
           !(header & IS_MMAPPED);
}

/* Returns the first chunk that it could not vouch for, or `end`. A damaged size seldom leads to a
 * sound header, so a chunk counts only once the next one has been seen. */
static uint64_t walk_chunks(struct walk *walk, uint64_t chunk, uint64_t end, bool ends_at_top)
{
    uint64_t header = image_word(walk->image, chunk + 8);
    while (chunk < end && is_sound(header, end - chunk)) {
        uint64_t size = header & ~(uint64_t)CHUNK_FLAGS, next = chunk + size;
        header = image_word(walk->image, next + 8);
        bool is_top = next == end && ends_at_top;
        bool is_fencepost = (header & ~(uint64_t)CHUNK_FLAGS) == CHUNK_HEADER ||
                            (next + CHUNK_HEADER == end && !ends_at_top);
        if (!is_top && !is_fencepost && !is_sound(header, end - next))
            break;
        if (is_top || header & PREV_INUSE)
            add_chunk(walk, chunk, size);
        chunk = next;
    }
    return chunk;
}

static uint64_t next_sound_chunk(const struct image *image, uint64_t from, uint64_t end)
{
    for (struct words at = words_of(image, (struct range){from + 8, end}); words_next(&at);) {
        uint64_t chunk = at.address - 8;
        if (chunk % CHUNK_HEADER == 0 && is_sound(at.value, end - chunk) &&
            chunks_start_at(image, chunk, end))
            return chunk;
    }
    return end;
}

/* What lies between sound chunks is left unclaimed, so that the pointers in it still count. After
 * fenceposts it is memory that the program took with sbrk(), and otherwise it is damage. */
static void walk_segment(struct walk *walk, const struct segment *segment)
{
    struct native_heap *heap = walk->heap;
    uint64_t end = segment->top ?: segment->range.end;
    for (uint64_t chunk = segment->range.start; chunk < end;) {
        uint64_t stop = walk_chunks(walk, chunk, end, segment->top);
        array_push(&heap->claimed, (struct range){chunk, MIN(stop + 8, end)});
        array_push(&heap->pooled, (struct range){chunk, stop});
        chunk = next_sound_chunk(walk->image, stop + CHUNK_HEADER, end);
        if (chunk_size(walk->image, stop) != CHUNK_HEADER && chunk - stop > CHUNK_HEADER)
            heap->damaged_bytes += chunk - stop;
    }
    array_push(&heap->claimed, (struct range){end, segment->range.end});
    array_push(&heap->pooled, (struct range){end, segment->range.end});
}

static size_t block_starting_at(const struct walk *walk, uint64_t start)
{
    const struct block *blocks = walk->heap->blocks.items + walk->first;
    size_t below =
        count_starting_by(blocks, walk->heap->blocks.count - walk->first, sizeof *blocks, start);
    return below > 0 && blocks[below - 1].start == start ? below - 1 : SIZE_MAX;
}

/* Links are masked with their own address, since glibc 2.32. */
static uint64_t next_free(const struct image *image, uint64_t block)
{
    return image_word(image, block) ^ block >> PAGE_BITS;
}

/* A fast bin's links point at chunks, and a cache's at blocks. */
static void free_list(struct walk *walk, uint64_t link, uint64_t to_block)
{
    for (size_t at;
         (at = block_starting_at(walk, link + to_block)) != SIZE_MAX && !walk->is_free[at];) {
        walk->is_free[at] = true;
        link = next_free(walk->image, link + to_block);
    }
}

static bool is_cache_list(const struct walk *walk, uint64_t entry, size_t bin)
{
    for (int i = 0; entry && i <= UINT16_MAX; i++, entry = next_free(walk->image, entry)) {
        if (block_starting_at(walk, entry) == SIZE_MAX ||
            (bin < SMALL_CACHE_BINS &&
             chunk_size(walk->image, entry - CHUNK_HEADER) != SMALLEST_CHUNK + CHUNK_HEADER * bin))
            return false;
    }
    return entry == 0;
}

/* It is told by what it holds, which finds those of a parent's threads after a fork too. */
static void free_cache(struct walk *walk, size_t index)
{
    struct block cache = walk->heap->blocks.items[index];
    size_t bins = cache_bins(cache.size), used = 0;
    uint64_t entries = cache.start + 2 * bins;
    for (size_t bin = 0; bin < bins; bin++) {
        uint64_t entry = image_word(walk->image, entries + 8 * bin);
        if (!is_cache_list(walk, entry, bin))
            return;
        used += entry != 0;
    }
    for (size_t bin = 0; bin < bins; bin++)
        free_list(walk, image_word(walk->image, entries + 8 * bin), 0);
    walk->is_free[index - walk->first] |= used > 0;
}

static void drop_free_blocks(struct walk *walk, const struct arenas *arenas)
{
    struct native_heap *heap = walk->heap;
    walk->is_free = xcalloc(heap->blocks.count - walk->first, sizeof *walk->is_free);
    array_each(chunk, &arenas->fast_bins)
        free_list(walk, *chunk, CHUNK_HEADER);
    array_each(cache, &walk->caches)
        free_cache(walk, *cache);
    heap_drop_free(heap, walk->first, walk->is_free);
    free(walk->is_free);
}

void read_glibc(struct native_heap *heap, const struct image *image, const struct modules *modules)
{
    struct arenas arenas;
    arenas_find(&arenas, image, &heap->claimed);
    if (!arenas.main && arenas.segments.count == 0)
        return;
    struct walk walk = {heap, image, .first = heap->blocks.count};
    array_reserve(&heap->blocks, 1);
    uint64_t end = 0;
    array_each(segment, &arenas.segments) {
        if (segment->range.start < end)
            continue;
        end = segment->range.end;
        uint64_t start = segment->range.start + segment->lead + CHUNK_HEADER;
        if (segment->is_mapped) {
            array_push(&heap->blocks, (struct block){start, end - start, BLOCK_EXACT});
            array_push(&heap->claimed, segment->range);
        } else {
            walk_segment(&walk, segment);
        }
    }
    drop_free_blocks(&walk, &arenas);
    array_each(header, &arenas.headers)
        array_push(&heap->claimed, *header);
    const struct loaded *library = module_at(modules, arenas.main);
    if (library)
        array_push(&heap->code, (struct range){library->module.start, library->module.end});
    heap_settle(heap, walk.first, "glibc");
    array_free(&walk.caches);
    arenas_free(&arenas);
}
