/* A node with a dominator has the same roots as that. So sets need flow only between the nodes at
 * the top of the dominator tree, each of which stands for all that is below it. */
#include "report/holders/graph/sharing.h"

struct flow {
    uint32_t to, next;
};

static uint32_t intern_set(struct sharing *sharing, struct sharers set)
{
    return map_intern(&sharing->known, &set, sizeof set, NULL);
}

static uint32_t unite(struct sharing *sharing, uint32_t first, uint32_t second)
{
    if (first == second)
        return first;
    bool added;
    uint32_t index = pair_map_intern(&sharing->unions, first, second, &added);
    if (added) {
        const struct sharers *a = sharing->known.keys.items[first].bytes,
                             *b = sharing->known.keys.items[second].bytes;
        struct sharers both = {0};
        for (uint32_t i = 0, j = 0; both.count < SHARER_LIMIT && (i < a->count || j < b->count);) {
            uint32_t left = i < a->count ? a->names[i] : UINT32_MAX;
            uint32_t right = j < b->count ? b->names[j] : UINT32_MAX;
            both.names[both.count++] = left < right ? left : right;
            i += left <= right;
            j += right <= left;
        }
        array_push(&sharing->union_sets, intern_set(sharing, both));
    }
    return sharing->union_sets.items[index];
}

static int compare_by_name(const void *a, const void *b, void *context)
{
    const uint32_t *names = context;
    uint32_t left = names[*(const uint32_t *)a], right = names[*(const uint32_t *)b];
    return (left > right) - (left < right);
}

void sharing_find(struct sharing *sharing, const struct graph *graph, const struct reach *reach,
                  const uint32_t *dominators, const uint32_t *names)
{
    uint32_t count = graph_node_count(graph), *sets = large_calloc(count, sizeof *sets);
    *sharing = (struct sharing){.sets = sets};
    intern_set(sharing, (struct sharers){0});

    uint32_t shared = 0;
    for (uint32_t node = 0; node < count; node++)
        shared += dominators[node] == NO_NODE && reach->grips[node] != GRIP_NONE;
    if (shared == graph->roots.count)
        return;

    uint32_t *tops = large_calloc(count, sizeof *tops),
             *first_flows = large_calloc(count, sizeof *tops);
    ARRAY(struct flow) flows = {0};
    array_push(&flows, (struct flow){0});
    for (uint32_t i = 0; i < reach->reached; i++) {
        uint32_t node = reach->arrivals[i].node;
        uint32_t top = tops[node] = dominators[node] == NO_NODE ? node : tops[dominators[node]];
        graph_each_edge(edge, graph, node) {
            if (edge->grip == GRIP_NONE || dominators[edge->target] != NO_NODE ||
                edge->target == top)
                continue;
            array_push(&flows, (struct flow){edge->target, first_flows[top]});
            first_flows[top] = (uint32_t)flows.count - 1;
        }
    }
    free(tops);

    /* With the lowest names first, a node's set changes at most SHARER_LIMIT times. */
    uint32_t *order = xcalloc(graph->roots.count, sizeof *order);
    for (uint32_t i = 0; i < graph->roots.count; i++)
        order[i] = i;
    qsort_r(order, graph->roots.count, sizeof *order, compare_by_name, (void *)names);
    ARRAY(uint32_t) changed = {0};
    for (size_t i = 0; i < graph->roots.count; i++) {
        uint32_t root = graph->roots.items[order[i]].node;
        uint32_t name = sets[root] = intern_set(sharing, (struct sharers){1, {names[order[i]]}});
        array_push(&changed, root);
        while (changed.count > 0) {
            uint32_t node = changed.items[--changed.count];
            for (uint32_t at = first_flows[node]; at; at = flows.items[at].next) {
                uint32_t to = flows.items[at].to, set = unite(sharing, sets[to], name);
                if (set != sets[to])
                    array_push(&changed, to);
                sets[to] = set;
            }
        }
    }
    free(order);
    free(first_flows);
    array_free(&changed);
    array_free(&flows);
}

void sharing_free(struct sharing *sharing)
{
    free(sharing->sets);
    map_free(&sharing->known);
    pair_map_free(&sharing->unions);
    array_free(&sharing->union_sets);
}
