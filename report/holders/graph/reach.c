#include "report/holders/graph/reach.h"

struct search {
    struct graph *graph;
    struct reach *reach;
    uint32_t count, next;                      /* the arrivals are the search's queue */
    ARRAY(struct arrival) deferred[GRIP_NONE]; /* by edges too weak for their turn to have come */
};

static void arrive(struct search *search, struct arrival arrival, enum grip grip)
{
    if (search->reach->grips[arrival.node] != GRIP_NONE)
        return;
    search->reach->grips[arrival.node] = grip;
    search->reach->arrivals[search->count++] = arrival;
}

static void spread(struct search *search, enum grip grip)
{
    const uint8_t *grips = search->reach->grips;
    for (; search->next < search->count; search->next++) {
        uint32_t node = search->reach->arrivals[search->next].node;
        graph_each_edge(edge, search->graph, node) {
            struct arrival arrival = {edge->target, node, edge->label};
            if (edge->grip <= grip)
                arrive(search, arrival, grip);
            else if (edge->grip != GRIP_NONE && grips[edge->target] == GRIP_NONE)
                array_push(&search->deferred[edge->grip], arrival);
        }
    }
}

static void drop_weaker_edges(struct graph *graph, const uint8_t *grips)
{
    for (uint32_t node = 0; node < graph_node_count(graph); node++) {
        if (grips[node] == GRIP_NONE)
            continue;
        graph_each_edge(edge, graph, node) {
            if (grips[node] > grips[edge->target] || edge->grip > grips[edge->target])
                edge->grip = GRIP_NONE;
        }
    }
}

static bool joins_lost_nodes(const struct reach *reach, const struct edge *edge)
{
    return edge->grip <= GRIP_LOOSE && reach->grips[edge->target] == GRIP_NONE;
}

/* Kahn's topological sort takes all but what a cycle points to. */
static void order_lost_nodes(struct search *search)
{
    struct graph *graph = search->graph;
    struct reach *reach = search->reach;
    uint32_t count = graph_node_count(graph), *pointers = large_calloc(count, sizeof *pointers);
    for (uint32_t node = 0; node < count; node++) {
        if (reach->grips[node] == GRIP_NONE)
            graph_each_edge(edge, graph, node)
                pointers[edge->target] += joins_lost_nodes(reach, edge);
    }
    for (uint32_t node = 0; node < count; node++) {
        if (reach->grips[node] == GRIP_NONE && pointers[node] == 0)
            reach->arrivals[search->count++] = (struct arrival){node, NO_NODE, 0};
    }
    for (; search->next < search->count; search->next++) {
        uint32_t node = reach->arrivals[search->next].node;
        graph_each_edge(edge, graph, node) {
            if (joins_lost_nodes(reach, edge) && --pointers[edge->target] == 0)
                reach->arrivals[search->count++] =
                    (struct arrival){edge->target, node, edge->label};
        }
    }

    reach->first_in_cycle = search->count;
    for (uint32_t first = 0; first < count; first++) {
        if (pointers[first] == 0)
            continue;
        pointers[first] = 0;
        reach->arrivals[search->count++] = (struct arrival){first, NO_NODE, 0};
        for (; search->next < search->count; search->next++) {
            uint32_t node = reach->arrivals[search->next].node;
            graph_each_edge(edge, graph, node) {
                if (pointers[edge->target] == 0)
                    continue;
                pointers[edge->target] = 0;
                reach->arrivals[search->count++] =
                    (struct arrival){edge->target, node, edge->label};
            }
        }
    }
    free(pointers);
}

void reach_find(struct graph *graph, struct reach *reach)
{
    uint32_t count = graph_node_count(graph);
    array_reserve(&graph->edges, 1);
    *reach = (struct reach){.arrivals = large_calloc(count, sizeof *reach->arrivals),
                            .grips = memset(large_calloc(count, 1), GRIP_NONE, count)};
    struct search search = {.graph = graph, .reach = reach};
    for (enum grip grip = GRIP_FIRM; grip < GRIP_NONE; grip++) {
        array_each(root, &graph->roots) {
            if (root->grip == grip)
                arrive(&search, (struct arrival){root->node, NO_NODE, 0}, grip);
        }
        array_each(arrival, &search.deferred[grip])
            arrive(&search, *arrival, grip);
        array_free(&search.deferred[grip]);
        spread(&search, grip);
    }
    reach->reached = search.count;
    drop_weaker_edges(graph, reach->grips);
    order_lost_nodes(&search);
}

void reach_free(struct reach *reach)
{
    free(reach->arrivals);
    free(reach->grips);
}
