/* Any word that holds an address in a block is taken for a pointer to it. */
#include "report/holders/native/reading.h"

bool follow(const struct reading *reading, uint64_t value, struct pointer *pointer)
{
    uint64_t address = untagged(value);
    pointer->block = heap_find(&reading->heap, &reading->image, address);
    if (pointer->block == NO_BLOCK)
        return false;
    struct block block = reading->heap.blocks.items[pointer->block];
    uint64_t offset = address - block.start;
    if (offset > block.size || (offset == block.size && block.kind >= BLOCK_GUESSED))
        return false;
    /* A chunk's last word is where the allocator's own stale links to the next chunk point. */
    bool is_at_end = offset >= block.size - (block.kind == BLOCK_CHUNK ? 8 : 0);
    pointer->grip = address != value || is_at_end ? GRIP_DOUBTFUL
                    : block.kind == BLOCK_MAPPING ? GRIP_TEMPORARY
                    : offset > 0                  ? GRIP_LOOSE
                                                  : GRIP_FIRM;
    pointer->offset = offset < NO_OFFSET ? (uint32_t)offset : NO_OFFSET;
    /* Numbers and text that look like a tagged pointer seldom point at a block's very start. */
    return address == value || offset < 16;
}

/* Where blocks have no headers, the end of a full vector is also the start of its neighbour. */
static bool is_end_of_previous(const struct reading *reading, const struct pointer *pointer,
                               uint64_t value)
{
    const struct block *block = &reading->heap.blocks.items[pointer->block];
    if (pointer->offset != 0 || block->kind != BLOCK_EXACT || pointer->block == 0 ||
        block_range(block[-1]).end != value)
        return false;
    const struct image *image = &reading->image;
    uint64_t before = image_word(image, pointer->address - 8), start = block[-1].start;
    return (before == start && image_word(image, pointer->address + 8) == value) ||
           (before >= start && before <= value &&
            image_word(image, pointer->address - 16) == start);
}

static bool follow_unaligned(const struct reading *reading, const struct words *at,
                             struct pointer *pointer)
{
    uint64_t next = image_word(&reading->image, at->address + 8);
    for (unsigned bytes = 1; bytes < 8 && at->address + 8 + bytes <= at->end; bytes++) {
        uint64_t value = straddling(at->value, next, bytes);
        if (value < ADDRESS_LIMIT && filter_has(&reading->image.filter, value) &&
            follow(reading, value, pointer) && pointer->offset == 0) {
            pointer->address = at->address + bytes;
            pointer->grip = GRIP_DOUBTFUL;
            return true;
        }
    }
    return false;
}

void scan(struct reading *reading, struct range range,
          void (*found)(struct reading *, const struct pointer *, void *context), void *context)
{
    for (struct words at = words_of(&reading->image, range); words_next(&at);) {
        struct pointer pointer = {.address = at.address};
        bool is_pointer =
            filter_has(&reading->image.filter, at.value) && follow(reading, at.value, &pointer);
        if (is_pointer) {
            if (is_end_of_previous(reading, &pointer, at.value))
                pointer.grip = GRIP_DOUBTFUL;
            found(reading, &pointer, context);
        }
        bool may_straddle = at.page->has_unaligned || at.address % PAGE_BYTES == PAGE_BYTES - 8;
        if (may_straddle && !(is_pointer && at.value < ADDRESS_LIMIT) &&
            follow_unaligned(reading, &at, &pointer))
            found(reading, &pointer, context);
    }
}

/* A block that owns itself points at its own start, from behind its reference counts. A short
 * string points further in, and the head of an empty list does so from its first two words. */
static bool may_own_itself(const struct pointer *pointer, const struct block *block)
{
    return pointer->grip == GRIP_FIRM && pointer->address - block->start >= 16;
}

static void add_edge(struct reading *reading, const struct pointer *pointer, void *context)
{
    const struct block *from = context;
    struct graph *graph = &reading->graph;
    if (pointer->block == graph_node_count(graph) - 1 && !may_own_itself(pointer, from))
        return;
    uint64_t offset = pointer->address - from->start;
    /* An unaligned one is doubtful only until the block's type says that it is a pointer. */
    bool is_plain = offset < NO_OFFSET && (pointer->grip != GRIP_DOUBTFUL || pointer->address % 8);
    graph_add_edge(graph, pointer->block, pointer->grip, is_plain ? (uint32_t)offset : NO_OFFSET);
}

void add_blocks_to_graph(struct reading *reading)
{
    /* Room that is not used is not resident. */
    size_t room = 2 * reading->heap.blocks.count;
    large_reserve(&reading->graph.sizes, room);
    large_reserve(&reading->graph.first_edges, room);
    large_reserve(&reading->graph.edges, room);
    array_each(block, &reading->heap.blocks) {
        graph_add_node(&reading->graph, block->kind == BLOCK_MAPPING ? 0 : block->size);
        scan(reading, block_range(*block), add_edge, block);
    }
}
