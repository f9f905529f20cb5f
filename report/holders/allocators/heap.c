#include "report/holders/allocators/heap.h"

#include <sys/param.h>

static void merge_runs(struct native_heap *heap, size_t first)
{
    struct block *blocks = heap->blocks.items;
    size_t added = heap->blocks.count - first;
    if (first == 0 || added == 0 || blocks[first - 1].start < blocks[first].start)
        return;
    struct block *later =
        memcpy(xcalloc(added, sizeof *later), blocks + first, added * sizeof *later);
    for (size_t to = heap->blocks.count; added > 0;)
        blocks[--to] = first > 0 && blocks[first - 1].start > later[added - 1].start
                           ? blocks[--first]
                           : later[--added];
    free(later);
}

/* Only damage makes blocks overlap, but then each word could be scanned any number of times. */
static void drop_overlaps(struct native_heap *heap)
{
    size_t kept = 0;
    uint64_t end = 0;
    array_each(block, &heap->blocks) {
        if (block->start < end)
            continue;
        end = block_range(*block).end;
        heap->blocks.items[kept++] = *block;
    }
    heap->blocks.count = kept;
}

void heap_settle(struct native_heap *heap, size_t first, const char *allocator)
{
    uint64_t bytes = 0;
    for (size_t i = first; i < heap->blocks.count; i++)
        bytes += heap->blocks.items[i].size;
    if (allocator && (!heap->allocator || bytes > heap->most_bytes)) {
        heap->allocator = allocator;
        heap->most_bytes = bytes;
    }
    merge_runs(heap, first);
    drop_overlaps(heap);
    ranges_normalize(&heap->claimed);
    ranges_normalize(&heap->pooled);
    ranges_normalize(&heap->records);
    ranges_normalize(&heap->code);
}

void heap_drop_free(struct native_heap *heap, size_t first, const bool *is_free)
{
    size_t kept = first;
    for (size_t i = first; i < heap->blocks.count; i++) {
        if (!is_free[i - first])
            heap->blocks.items[kept++] = heap->blocks.items[i];
    }
    heap->blocks.count = kept;
}

/* A page's note is how many blocks start below it. */
void heap_index(const struct native_heap *heap, const struct image *image)
{
    size_t below = 0;
    array_each(range, &image->present) {
        for (uint64_t at = range->start; at < range->end; at += PAGE_BYTES) {
            while (below < heap->blocks.count && heap->blocks.items[below].start < at)
                below++;
            image_page(image, at)->note = (uint32_t)below;
        }
    }
}

uint32_t heap_find(const struct native_heap *heap, const struct image *image, uint64_t address)
{
    const struct block *blocks = heap->blocks.items;
    const struct page *page = image_page(image, address);
    const struct page *next = image_page(image, address + PAGE_BYTES);
    size_t low = page ? page->note : 0, high = heap->blocks.count;
    if (page)
        high = next && next->note >= low ? next->note : MIN(high, low + PAGE_WORDS);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low - 1;
}

void heap_free(struct native_heap *heap)
{
    array_free(&heap->blocks);
    array_free(&heap->claimed);
    array_free(&heap->pooled);
    array_free(&heap->records);
    array_free(&heap->code);
    array_free(&heap->caches);
}
