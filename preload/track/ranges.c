/* A treap: a search tree by address that is also a heap by a hash of each node's number, which
 * keeps it shallow. Nodes refer to each other by number, from 1, because their array moves. */
#include "preload/track/ranges.h"

#include "preload/base/hash.h"
#include "preload/base/pages.h"

enum { NODE_LIMIT = 1 << 20 };

struct node {
    struct range range;
    uint32_t lower, higher;
};

static struct tree {
    struct node *nodes;
    size_t count, capacity;
    uint32_t root, spare; /* spare nodes are chained through `lower` */
} tree;

void ranges_start(void)
{
    tree = (struct tree){.count = 1};
}

void ranges_release(void)
{
    pages_release(tree.nodes, tree.capacity * sizeof *tree.nodes);
    ranges_start();
}

static bool outranks(uint32_t node, uint32_t other)
{
    return hash_add(hash_add(0, node), 0) > hash_add(hash_add(0, other), 0);
}

static uint32_t *branch_towards(uint32_t node, uintptr_t start)
{
    struct node *at = &tree.nodes[node];
    return start < at->range.start ? &at->lower : &at->higher;
}

struct range *range_ending_after(uintptr_t address)
{
    struct range *best = NULL;
    for (uint32_t node = tree.root; node;) {
        struct node *at = &tree.nodes[node];
        if (at->range.end > address)
            best = &at->range;
        node = at->range.end > address ? at->lower : at->higher;
    }
    return best;
}

static uint32_t new_node(void)
{
    uint32_t node = tree.spare;
    if (node) {
        tree.spare = tree.nodes[node].lower;
        return node;
    }
    bool has_room = tree.count < NODE_LIMIT &&
                    pages_reserve(&tree.nodes, &tree.capacity, tree.count + 1, sizeof *tree.nodes);
    return has_room ? tree.count++ : 0;
}

bool range_insert(struct range range)
{
    uint32_t node = new_node();
    if (!node)
        return false;
    uint32_t *place = &tree.root;
    while (*place && outranks(*place, node))
        place = branch_towards(*place, range.start);

    /* What hung there is dealt out to the new node's two sides. */
    uint32_t *lower = &tree.nodes[node].lower, *higher = &tree.nodes[node].higher;
    for (uint32_t rest = *place; rest;) {
        uint32_t *onward = branch_towards(rest, range.start);
        uint32_t **side = onward == &tree.nodes[rest].lower ? &higher : &lower;
        **side = rest;
        *side = onward;
        rest = *onward;
    }
    *lower = *higher = 0;
    tree.nodes[node].range = range;
    *place = node;
    return true;
}

void range_remove(uintptr_t start)
{
    uint32_t *place = &tree.root;
    while (*place && tree.nodes[*place].range.start != start)
        place = branch_towards(*place, start);
    uint32_t node = *place;
    if (!node)
        return;

    uint32_t lower = tree.nodes[node].lower, higher = tree.nodes[node].higher;
    while (lower && higher) {
        if (outranks(lower, higher)) {
            *place = lower;
            place = &tree.nodes[lower].higher;
            lower = *place;
        } else {
            *place = higher;
            place = &tree.nodes[higher].lower;
            higher = *place;
        }
    }
    *place = lower ? lower : higher;
    tree.nodes[node].lower = tree.spare;
    tree.spare = node;
}
