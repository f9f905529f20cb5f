/* Lengauer and Tarjan's algorithm, with path compression: O(m log n) on any graph. The simpler
 * iterative and semi-NCA methods take quadratic time on long lists, which heaps are full of.
 *
 * Vertices are numbered in depth-first preorder. 0 is none, and 1 stands above all the roots. */
#include "report/holders/graph/dominators.h"

enum { TOP = 1 };

struct predecessor {
    uint32_t vertex, next;
};

struct forest {
    uint32_t count;     /* the highest vertex */
    uint32_t *nodes;    /* the graph's number for each vertex */
    uint32_t *ancestor; /* the parent in the search, until paths are compressed */
    uint32_t *semi;     /* the semidominator */
    uint32_t *best;     /* the vertex of least semidominator on the compressed path */
    uint32_t *first_predecessor;
    ARRAY(struct predecessor) predecessors; /* other than the parent, which most have alone */
    ARRAY(uint32_t) path;
};

static void add_predecessor(struct forest *forest, uint32_t vertex, uint32_t predecessor)
{
    array_push(&forest->predecessors,
               (struct predecessor){predecessor, forest->first_predecessor[vertex]});
    forest->first_predecessor[vertex] = (uint32_t)forest->predecessors.count - 1;
}

/* The chain of parents is the stack, and `best` holds each vertex's next edge meanwhile. */
static void search_from(const struct graph *graph, struct forest *forest, uint32_t *vertices,
                        uint32_t node)
{
    uint32_t *next_edge = forest->best, vertex = TOP;
    do {
        if (node != NO_NODE) {
            forest->ancestor[++forest->count] = vertex;
            vertex = vertices[node] = forest->count;
            forest->nodes[vertex] = node;
            next_edge[vertex] = graph->first_edges.items[node];
            node = NO_NODE;
        }
        uint32_t end = graph_edges_end(graph, forest->nodes[vertex]);
        while (node == NO_NODE && next_edge[vertex] < end) {
            struct edge edge = graph->edges.items[next_edge[vertex]++];
            if (edge.grip == GRIP_NONE)
                continue;
            if (vertices[edge.target])
                add_predecessor(forest, vertices[edge.target], vertex);
            else
                node = edge.target;
        }
        if (node == NO_NODE)
            vertex = forest->ancestor[vertex];
    } while (vertex != TOP);
}

/* The vertices above `done` are linked to their ancestors. */
static uint32_t evaluate(struct forest *forest, uint32_t vertex, uint32_t done)
{
    if (vertex <= done)
        return vertex;
    uint32_t *ancestor = forest->ancestor, *best = forest->best;
    for (uint32_t at = vertex; ancestor[at] > done; at = ancestor[at])
        array_push(&forest->path, at);
    while (forest->path.count > 0) {
        uint32_t at = forest->path.items[--forest->path.count], above = ancestor[at];
        if (forest->semi[best[above]] < forest->semi[best[at]])
            best[at] = best[above];
        ancestor[at] = ancestor[above];
    }
    return best[vertex];
}

/* A vertex's item of `dominator` links its bucket until the bucket is emptied. */
static void find_in_preorder(struct forest *forest, uint32_t *dominator)
{
    uint32_t *semi = forest->semi, *buckets = large_calloc(forest->count + 1, sizeof *buckets);
    for (uint32_t vertex = TOP; vertex <= forest->count; vertex++)
        semi[vertex] = forest->best[vertex] = vertex;
    for (uint32_t vertex = forest->count; vertex >= TOP; vertex--) {
        for (uint32_t waiting = buckets[vertex], next; waiting; waiting = next) {
            next = dominator[waiting];
            uint32_t least = evaluate(forest, waiting, vertex);
            dominator[waiting] = semi[least] < vertex ? least : vertex;
        }
        uint32_t parent = forest->ancestor[vertex], lowest = parent;
        for (uint32_t i = forest->first_predecessor[vertex]; i;
             i = forest->predecessors.items[i].next) {
            uint32_t other = semi[evaluate(forest, forest->predecessors.items[i].vertex, vertex)];
            lowest = other < lowest ? other : lowest;
        }
        semi[vertex] = lowest;
        if (lowest == parent) {
            dominator[vertex] = parent;
        } else {
            dominator[vertex] = buckets[lowest];
            buckets[lowest] = vertex;
        }
    }
    for (uint32_t vertex = TOP + 1; vertex <= forest->count; vertex++) {
        if (dominator[vertex] != semi[vertex])
            dominator[vertex] = dominator[dominator[vertex]];
    }
    free(buckets);
}

uint32_t *dominators_find(const struct graph *graph)
{
    size_t room = (size_t)graph_node_count(graph) + TOP + 1;
    struct forest forest = {.count = TOP,
                            .nodes = large_calloc(room, sizeof(uint32_t)),
                            .ancestor = large_calloc(room, sizeof(uint32_t)),
                            .semi = large_calloc(room, sizeof(uint32_t)),
                            .best = large_calloc(room, sizeof(uint32_t)),
                            .first_predecessor = large_calloc(room, sizeof(uint32_t))};
    forest.nodes[TOP] = NO_NODE;
    array_push(&forest.predecessors, (struct predecessor){0});

    /* These two arrays are each used a second time, since fresh pages are most of the cost. */
    uint32_t *vertices = large_calloc(room, sizeof *vertices);
    array_each(root, &graph->roots)
        search_from(graph, &forest, vertices, root->node);
    uint32_t *by_vertex = vertices;
    find_in_preorder(&forest, by_vertex);
    uint32_t *by_node = memset(forest.best, 0xff, room * sizeof *by_node);
    for (uint32_t vertex = TOP + 1; vertex <= forest.count; vertex++)
        by_node[forest.nodes[vertex]] = forest.nodes[by_vertex[vertex]];

    free(vertices);
    free(forest.nodes);
    free(forest.ancestor);
    free(forest.semi);
    free(forest.first_predecessor);
    array_free(&forest.predecessors);
    array_free(&forest.path);
    return by_node;
}
