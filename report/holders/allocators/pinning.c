#include "report/holders/allocators/heap.h"

#include <sys/param.h>

static uint64_t bytes_in_page(struct block block, uint64_t page)
{
    uint64_t start = block.start - (block.kind == BLOCK_CHUNK ? 8 : 0);
    return MIN(block_range(block).end, page + PAGE_BYTES) - MAX(start, page);
}

uint16_t *find_pinned(const struct native_heap *heap, const struct image *image,
                      uint64_t *releasable)
{
    const struct block *blocks = heap->blocks.items;
    uint16_t *pinned = xcalloc(heap->blocks.count, sizeof *pinned);
    size_t first = 0;
    *releasable = 0;
    array_each(range, &image->present) {
        for (uint64_t page = range->start; page < range->end; page += PAGE_BYTES) {
            size_t pool = ranges_from(&heap->pooled, page);
            if (pool == heap->pooled.count || heap->pooled.items[pool].start > page ||
                heap->pooled.items[pool].end < page + PAGE_BYTES)
                continue;
            while (first < heap->blocks.count && block_range(blocks[first]).end <= page)
                first++;
            size_t end = first;
            uint64_t used = 0;
            for (; end < heap->blocks.count && blocks[end].start < page + PAGE_BYTES; end++)
                used += bytes_in_page(blocks[end], page);
            if (end == first)
                *releasable += PAGE_BYTES;
            for (size_t i = first; i < end && used < PAGE_BYTES / 2; i++)
                pinned[i] += (PAGE_BYTES - used) / (end - first);
        }
    }
    return pinned;
}
