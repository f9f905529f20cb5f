/* A heap as a graph: blocks, the pointers between them, and roots. A reader fills it in one node
 * after another. Nothing in this folder knows what kind of heap it is. All zeros is an empty one.
 */
#ifndef HOLDERS_GRAPH_H
#define HOLDERS_GRAPH_H

#include "report/holders/graph/large.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_NODE UINT32_MAX

/* A reader refuses a heap with more than these. */
#define GRAPH_MAX_NODES ((1U << 29) - 1)
#define GRAPH_MAX_EDGES (UINT32_MAX - 1)

/* How firmly a root or a pointer holds. A path is as weak as its weakest link, and only a block's
 * firmest paths count: a local that looks at a global's list does not share that list. What holds
 * nothing at all, such as a weak reference, is left out of the graph. */
enum grip {
    GRIP_FIRM,      /* a global, a field */
    GRIP_LOCAL,     /* a local variable */
    GRIP_LOOSE,     /* a word of no known type, which points at the inside of a block */
    GRIP_TEMPORARY, /* a register, a stack slot without a name, a weak_ptr */
    GRIP_DOUBTFUL,  /* it may be no pointer */
    GRIP_LAST,      /* it only keeps a block from being called lost */
    GRIP_NONE,
};

struct edge {
    uint32_t target : 29;
    uint32_t grip : 3;
    uint32_t label; /* the reader's own: an offset, or the number of a name */
};

/* The texts must outlive the holders that are found. Roots of one name count as one holder. */
struct root {
    uint32_t node;
    enum grip grip;
    const char *name;
    const char *file; /* where it is declared, or NULL */
    uint32_t line;
    const char *thread; /* such as "thread 4313", or NULL */
};

struct graph {
    ARRAY(uint64_t) sizes;       /* of each node; 0 for one that is no block */
    ARRAY(uint32_t) first_edges; /* of each node */
    ARRAY(struct edge) edges;
    ARRAY(struct root) roots; /* no edge may lead to a root's node */
};

static inline uint32_t graph_node_count(const struct graph *graph)
{
    return (uint32_t)graph->sizes.count;
}

/* Nodes are numbered from 0. */
static inline uint32_t graph_add_node(struct graph *graph, uint64_t size)
{
    array_push(&graph->first_edges, (uint32_t)graph->edges.count);
    array_push(&graph->sizes, size);
    return graph_node_count(graph) - 1;
}

/* From the node that was added last. The target may be added later. */
static inline void graph_add_edge(struct graph *graph, uint32_t target, enum grip grip,
                                  uint32_t label)
{
    array_push(&graph->edges, (struct edge){target, grip, label});
}

/* A node's edges are those from its first up to this one. */
static inline uint32_t graph_edges_end(const struct graph *graph, uint32_t node)
{
    return node + 1 < graph_node_count(graph) ? graph->first_edges.items[node + 1]
                                              : (uint32_t)graph->edges.count;
}

#define graph_each_edge(item, graph, node)                                                \
    for (struct edge * (item) = (graph)->edges.items + (graph)->first_edges.items[node],  \
                       *item##_end = (graph)->edges.items + graph_edges_end(graph, node); \
         (item) < item##_end; (item)++)

static inline void graph_free(struct graph *graph)
{
    array_free(&graph->sizes);
    array_free(&graph->first_edges);
    array_free(&graph->edges);
    array_free(&graph->roots);
}

#endif
