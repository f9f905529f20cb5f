#include "report/holders/allocators/heap.h"

#include <sys/param.h>

/* A bit for each word of the written pages. */
struct cuts {
    struct ranges memory;
    uint64_t *first_bits; /* for each range */
    uint64_t *bits;
};

static void cut_at(struct cuts *cuts, uint64_t address)
{
    size_t at = ranges_from(&cuts->memory, address);
    if (at >= cuts->memory.count || address < cuts->memory.items[at].start)
        return;
    uint64_t bit = cuts->first_bits[at] + (address - cuts->memory.items[at].start) / 8;
    cuts->bits[bit / 64] |= 1ULL << bit % 64;
}

/* Only the written pages of what is not known. */
static void list_memory(struct cuts *cuts, const struct image *image, const struct ranges *memory,
                        const struct ranges *known)
{
    array_each(range, memory) {
        for (size_t i = ranges_from(&image->present, range->start);
             i < image->present.count && image->present.items[i].start < range->end; i++)
            ranges_subtract((struct range){MAX(range->start, image->present.items[i].start),
                                           MIN(range->end, image->present.items[i].end)},
                            known, &cuts->memory);
    }
    cuts->first_bits = xcalloc(cuts->memory.count + 1, sizeof *cuts->first_bits);
    for (size_t i = 0; i < cuts->memory.count; i++)
        cuts->first_bits[i + 1] =
            cuts->first_bits[i] +
            howmany(cuts->memory.items[i].end - cuts->memory.items[i].start, 8);
    cuts->bits = xcalloc(cuts->first_bits[cuts->memory.count] / 64 + 1, sizeof *cuts->bits);
}

static void add_pieces(struct native_heap *heap, const struct cuts *cuts, size_t index)
{
    struct range range = cuts->memory.items[index];
    uint64_t start = range.start;
    for (uint64_t at = start + 8, bit = cuts->first_bits[index] + 1; at < range.end;
         at += 8, bit++) {
        if (cuts->bits[bit / 64] >> bit % 64 & 1) {
            array_push(&heap->blocks, (struct block){start, at - start, BLOCK_GUESSED});
            start = at;
        }
    }
    array_push(&heap->blocks, (struct block){start, range.end - start, BLOCK_GUESSED});
}

void guess_blocks(struct native_heap *heap, const struct image *image, const struct ranges *memory,
                  const struct ranges *unscanned, const struct ranges *known)
{
    struct cuts cuts = {0};
    list_memory(&cuts, image, memory, known);
    struct ranges scanned = {0};
    array_each(range, &image->present)
        ranges_subtract(*range, unscanned, &scanned);
    array_each(range, &scanned) {
        for (struct words at = words_of(image, *range); words_next(&at);) {
            if (at.value % 8 == 0)
                cut_at(&cuts, at.value);
        }
    }
    size_t first = heap->blocks.count;
    for (size_t i = 0; i < cuts.memory.count; i++)
        add_pieces(heap, &cuts, i);
    heap_settle(heap, first, "unknown");

    first = heap->blocks.count;
    array_each(block, known) {
        if (ranges_have(memory, block->start))
            array_push(&heap->blocks,
                       (struct block){block->start, block->end - block->start, BLOCK_EXACT});
    }
    array_each(range, memory)
        array_push(&heap->claimed, *range);
    heap_settle(heap, first, NULL);
    array_free(&scanned);
    array_free(&cuts.memory);
    free(cuts.first_bits);
    free(cuts.bits);
}
