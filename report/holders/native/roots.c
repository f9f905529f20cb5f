#include "report/holders/native/reading.h"

uint32_t root_named(struct reading *reading, struct root root)
{
    struct strings *strings = &reading->holders->strings;
    root.name = strings_add(strings, root.name);
    root.file = root.file ? strings_add(strings, root.file) : NULL;
    root.thread = root.thread ? strings_add(strings, root.thread) : NULL;
    bool added;
    /* The table's strings are aligned, which leaves room for the grip. */
    uint32_t index = pair_map_intern(&reading->root_index, (uintptr_t)root.name,
                                     (uintptr_t)root.thread + root.grip, &added);
    if (added)
        array_push(&reading->graph.roots, root);
    return index;
}

/* Such a word is weak because it may be left over, which a global declared as a pointer is not. */
static bool is_to_mapping_or_end(const struct reading *reading, const struct pointer *pointer)
{
    struct block block = reading->heap.blocks.items[pointer->block];
    return block.kind == BLOCK_MAPPING
               ? pointer->grip == GRIP_TEMPORARY
               : pointer->offset > 0 && pointer->offset + 8ULL >= block.size;
}

void root_holds(struct reading *reading, uint32_t root, const struct pointer *pointer,
                const struct member *member)
{
    struct root_pointer held = {*pointer, .root = root};
    if (member && member->is_pointer && pointer->grip <= GRIP_LOOSE) {
        held.member = *member;
        held.at.grip = member->is_weak ? GRIP_TEMPORARY : GRIP_FIRM;
    } else if (member && member->is_pointer && reading->graph.roots.items[root].grip == GRIP_FIRM &&
               is_to_mapping_or_end(reading, pointer)) {
        held.at.grip = GRIP_LOOSE;
    }
    array_push(&reading->root_pointers, held);
}

static void hold_untyped(struct reading *reading, const struct pointer *pointer, void *root)
{
    root_holds(reading, *(const uint32_t *)root, pointer, NULL);
}

void root_holds_all_in(struct reading *reading, uint32_t root, struct range range)
{
    scan(reading, range, hold_untyped, &root);
}

/* jemalloc's record of an extent has the extent's address in its second word, and there are stale
 * copies of slabs' addresses elsewhere. */
static void hold_for_allocator(struct reading *reading, const struct pointer *pointer, void *root)
{
    struct block block = reading->heap.blocks.items[pointer->block];
    bool starts_slab = block.start % PAGE_BYTES == 0 && block.size <= PAGE_BYTES;
    if (pointer->address % 64 != 8 && !starts_slab && pointer->grip <= GRIP_LOOSE)
        hold_untyped(reading, pointer, root);
}

static uint32_t last_resort(struct reading *reading, const char *name)
{
    return root_named(reading, (struct root){.grip = GRIP_LAST, .name = name});
}

void add_other_roots(struct reading *reading)
{
    uint32_t allocator = last_resort(reading, "the allocator's own records");
    array_each(range, &reading->heap.records)
        scan(reading, *range, hold_for_allocator, &allocator);
    uint32_t ended = last_resort(reading, "the C library's records of threads that have ended");
    array_each(range, &reading->ended_threads)
        root_holds_all_in(reading, ended, *range);

    uint32_t mapped = last_resort(reading, "mapped memory that malloc did not give out");
    uint32_t unknown = last_resort(reading, "no pointer found: free, lost or inside another block");
    for (uint32_t i = 0; i < reading->heap.blocks.count; i++) {
        enum block_kind kind = reading->heap.blocks.items[i].kind;
        if (kind == BLOCK_MAPPING || kind == BLOCK_GUESSED)
            root_holds(reading, kind == BLOCK_MAPPING ? mapped : unknown,
                       &(struct pointer){.block = i}, NULL);
    }
}

void add_roots_to_graph(struct reading *reading)
{
    struct graph *graph = &reading->graph;
    uint32_t *next = xcalloc(graph->roots.count, sizeof *next);
    array_each(pointer, &reading->root_pointers)
        next[pointer->root]++;
    array_reserve(&graph->edges, graph->edges.count + reading->root_pointers.count);
    for (size_t i = 0; i < graph->roots.count; i++) {
        graph->roots.items[i].node = graph_add_node(graph, 0);
        graph->edges.count += next[i];
        next[i] = *array_last(&graph->first_edges);
    }
    for (uint32_t i = 0; i < reading->root_pointers.count; i++) {
        const struct root_pointer *pointer = &reading->root_pointers.items[i];
        graph->edges.items[next[pointer->root]++] =
            (struct edge){pointer->at.block, pointer->at.grip, i};
    }
    free(next);
}
