#include "report/holders/graph/dominators.h"
#include "report/holders/graph/holders.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_NODES = 40 };

static void add_root(struct graph *graph, const char *name, enum grip grip)
{
    array_push(&graph->roots, (struct root){graph_add_node(graph, 0), grip, .name = name});
}

static void mark(const struct graph *graph, uint32_t node, uint32_t removed, bool *reached)
{
    if (node == removed || reached[node])
        return;
    reached[node] = true;
    graph_each_edge(edge, graph, node)
        mark(graph, edge->target, removed, reached);
}

static bool is_reached_without(const struct graph *graph, uint32_t node, uint32_t removed)
{
    bool reached[MOST_NODES] = {false};
    array_each(root, &graph->roots)
        mark(graph, root->node, removed, reached);
    return reached[node];
}

static void dominators_are_the_nodes_whose_removal_loses_a_node(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 400; round++) {
        struct graph graph = {0};
        uint32_t roots = 1 + rand_r(&seed) % 3, count = 5 + rand_r(&seed) % (MOST_NODES - 5);
        for (uint32_t node = 0; node < count; node++) {
            if (node < roots)
                add_root(&graph, "root", GRIP_FIRM);
            else
                graph_add_node(&graph, 1);
            for (int edges = 1 + rand_r(&seed) % (1 + round % 3); edges > 0; edges--)
                graph_add_edge(&graph, roots + rand_r(&seed) % (count - roots), GRIP_FIRM, 0);
        }
        uint32_t *dominators = dominators_find(&graph);
        for (uint32_t node = 0; node < count; node++) {
            bool above[MOST_NODES] = {false},
                 is_reached = is_reached_without(&graph, node, NO_NODE);
            for (uint32_t at = dominators[node]; at != NO_NODE; at = dominators[at])
                above[at] = true;
            for (uint32_t other = 0; other < count; other++)
                assert_int_equal(above[other], other != node && is_reached &&
                                                   !is_reached_without(&graph, node, other));
        }
        free(dominators);
        graph_free(&graph);
    }
}

static void describe_as_item(void *context, struct arrival arrival, struct description *description)
{
    (void)arrival;
    description->type = strings_add(context, "item");
}

static void find(struct holders *holders, struct graph *graph)
{
    holders_find(holders, graph,
                 &(struct heap_reader){.describe = describe_as_item, .context = &holders->strings});
    graph_free(graph);
}

static const struct holder *ranked(const struct holders *holders, size_t place)
{
    return &holders->all.items[holders->ranking.items[place]];
}

static void a_local_does_not_share_what_a_global_holds_but_another_global_does(void **state)
{
    (void)state;
    struct graph graph = {0};
    graph_add_node(&graph, 100);
    graph_add_node(&graph, 10);
    add_root(&graph, "first", GRIP_FIRM);
    graph_add_edge(&graph, 0, GRIP_FIRM, 0);
    graph_add_edge(&graph, 1, GRIP_FIRM, 0);
    add_root(&graph, "second", GRIP_FIRM);
    graph_add_edge(&graph, 1, GRIP_FIRM, 0);
    add_root(&graph, "local", GRIP_LOCAL);
    graph_add_edge(&graph, 0, GRIP_FIRM, 0);
    struct holders holders = {0};
    find(&holders, &graph);
    assert_int_equal(holders.ranking.count, 2);
    assert_string_equal(ranked(&holders, 0)->name, "first");
    assert_int_equal(ranked(&holders, 0)->retained, 100);
    assert_string_equal(ranked(&holders, 1)->name, "shared by first and second");
    assert_int_equal(ranked(&holders, 1)->retained, 10);
    holders_free(&holders);
}

static void a_long_list_is_one_holder_and_a_lost_ring_is_a_cycle(void **state)
{
    (void)state;
    enum { LENGTH = 200000 };
    struct graph graph = {0};
    for (uint32_t node = 0; node < LENGTH; node++) {
        graph_add_node(&graph, 16);
        graph_add_edge(&graph, (node + 1) % LENGTH, GRIP_FIRM, 0);
        graph_add_edge(&graph, (node + LENGTH - 1) % LENGTH, GRIP_FIRM, 0);
    }
    graph_add_node(&graph, 1);
    graph_add_edge(&graph, LENGTH + 1, GRIP_FIRM, 0);
    graph_add_node(&graph, 2);
    graph_add_edge(&graph, LENGTH, GRIP_FIRM, 0);
    graph_add_node(&graph, 4);
    add_root(&graph, "list", GRIP_FIRM);
    graph_add_edge(&graph, 0, GRIP_FIRM, 0);
    struct holders holders = {0};
    find(&holders, &graph);
    assert_int_equal(holders.ranking.count, 1);
    assert_string_equal(ranked(&holders, 0)->shape, "list");
    assert_int_equal(ranked(&holders, 0)->elements.blocks, LENGTH);
    assert_int_equal(holders.all.items[LOST_HOLDER].retained, 7);
    assert_int_equal(holders.all.items[LOST_CYCLES_HOLDER].retained, 3);
    holders_free(&holders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dominators_are_the_nodes_whose_removal_loses_a_node),
        cmocka_unit_test(a_local_does_not_share_what_a_global_holds_but_another_global_does),
        cmocka_unit_test(a_long_list_is_one_holder_and_a_lost_ring_is_a_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
