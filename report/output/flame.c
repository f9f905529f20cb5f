/* Builds a flame graph's tree. flame_svg.c draws it. */
#include "report/output/flame.h"

#include <math.h>

static uint32_t name_index(struct flame_graph *graph, const char *name)
{
    return map_intern(&graph->names, name, name ? strlen(name) : 0, NULL);
}

static const char *kept(struct flame_graph *graph, const char *text)
{
    uint32_t index = name_index(graph, text);
    return graph->names.keys.items[index].bytes;
}

static uint32_t add_weight(struct flame_graph *graph, uint32_t parent, const char *name,
                           struct flame_weight weight)
{
    bool added;
    uint32_t key[] = {parent, name_index(graph, name)};
    uint32_t index = map_intern(&graph->node_index, key, sizeof key, &added);
    if (added)
        array_push(&graph->nodes, (struct flame_node){.parent = parent, .name = key[1]});
    struct flame_node *node = &graph->nodes.items[index];
    node->value += weight.value;
    node->before += weight.before;
    node->width += fmax(fmax(weight.value, weight.before), 0);
    node->change += weight.significant ? weight.value - weight.before : 0;
    return index;
}

void flame_add_stack(struct flame_graph *graph, const char *const *names, size_t depth,
                     struct flame_weight weight)
{
    uint32_t node = add_weight(graph, MAP_ABSENT, "all", weight);
    for (size_t i = 0; i < depth; i++)
        node = add_weight(graph, node, names[i], weight);
    graph->nodes.items[node].self_width += fmax(fmax(weight.value, weight.before), 0);
}

void flame_add_hog(struct flame_graph *graph, struct flame_hog hog)
{
    hog.name = kept(graph, hog.name);
    hog.figures = kept(graph, hog.figures);
    hog.place = kept(graph, hog.place);
    array_push(&graph->hogs, hog);
}

void flame_free(struct flame_graph *graph)
{
    array_free(&graph->hogs);
    array_free(&graph->nodes);
    map_free(&graph->names);
    map_free(&graph->node_index);
}
