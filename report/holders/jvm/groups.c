/* Objects are taken in topological order, so that all of an object's holds are known when it joins
 * a group. To enter a cycle, one object gets a group of its own, which takes further holds.
 *
 * Two groups that could have been one cost only memory. So equal holds and groups are looked for in
 * caches, which do not grow with the heap. */
#include "report/holders/jvm/groups.h"

#include "report/holders/jvm/back_references.h"
#include "report/holders/jvm/references.h"

enum { CACHE_BITS = 16, HOLDS_COMPARED = 4 };

/* The search for back references is given up for a class in which it mostly fails. */
enum { FAILURES_ALLOWED = 20, FAILURES_PER_SUCCESS = 2 };

struct grouping {
    struct java_dump *dump;
    struct groups *groups;
    struct graph *graph;
    uint32_t *awaited; /* for each object, the holds that are still to come */
    uint32_t *states;  /* its last hold; or its group, once it has MARK_GROUPED */
    ARRAY(uint32_t) ready, waiting;
    uint32_t from; /* the group of the object whose references are being visited */
    enum hold_level level;
    uint32_t own_class_references; /* among those */
    uint32_t recent_holds[1 << CACHE_BITS], recent_groups[1 << CACHE_BITS];
};

static uint32_t *cached(uint32_t *cache, uint64_t first, uint64_t second)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &cache[(first * golden_ratio + second) * golden_ratio >> (64 - CACHE_BITS)];
}

static inline uint32_t with_hold(struct grouping *grouping, struct hold hold)
{
    const struct hold *holds = grouping->groups->holds.items;
    for (uint32_t at = hold.previous, i = 0; at && i < HOLDS_COMPARED;
         at = holds[at].previous, i++) {
        if (holds[at].group == hold.group && holds[at].field == hold.field)
            return hold.previous;
    }
    uint32_t *recent =
        cached(grouping->recent_holds, (uint64_t)hold.previous << 32 | hold.group, hold.field);
    if (!*recent || memcmp(&holds[*recent], &hold, sizeof hold) != 0) {
        *recent = grouping->groups->holds.count;
        array_push(&grouping->groups->holds, hold);
    }
    return *recent;
}

static uint32_t add_group(struct grouping *grouping, uint32_t class, uint32_t hold)
{
    array_push(&grouping->groups->all, (struct group){.class = class, .hold = hold});
    array_push(&grouping->graph->sizes, 0);
    return graph_node_count(grouping->graph) - 1;
}

static inline uint32_t group_for(struct grouping *grouping, uint32_t class, uint32_t hold)
{
    struct group *all = grouping->groups->all.items;
    struct hold last = grouping->groups->holds.items[hold];
    /* The next of a list, or a child in a tree. */
    if (!last.previous && all[last.group].class == class &&
        !(grouping->dump->classes.items[class].traits & IS_DIRECT_BUFFER)) {
        all[last.group].is_linked = true;
        return last.group;
    }
    uint32_t *recent = cached(grouping->recent_groups, hold, class);
    if (all[*recent].class != class || all[*recent].hold != hold)
        *recent = add_group(grouping, class, hold);
    return *recent;
}

static inline void join(struct grouping *grouping, uint32_t object, uint32_t group)
{
    grouping->groups->all.items[group].count++;
    grouping->graph->sizes.items[group] += object_size(grouping->dump, object);
    grouping->dump->marks[object] |= MARK_GROUPED;
    grouping->states[object] = group;
    array_push(&grouping->ready, object);
}

static inline void visit(void *context, struct reference reference)
{
    struct grouping *grouping = context;
    const struct java_dump *dump = grouping->dump;
    if (!holds(dump, grouping->level, reference) || dump->marks[reference.object] & MARK_CLOSED)
        return;
    uint32_t object = reference.object, *state = &grouping->states[object];
    struct hold hold = {*state, grouping->from, reference.field};
    if (dump->marks[object] & MARK_GROUPED) {
        hold.previous = grouping->groups->all.items[*state].hold;
        grouping->groups->all.items[*state].hold = with_hold(grouping, hold);
        return;
    }
    *state = with_hold(grouping, hold);
    if (--grouping->awaited[object] == 0) {
        join(grouping, object, group_for(grouping, dump->objects[object].class, *state));
        grouping->own_class_references += *state == grouping->from;
    } else if (!hold.previous) {
        array_push(&grouping->waiting, object);
    }
}

static void spread(struct grouping *grouping)
{
    while (grouping->ready.count > 0) {
        uint32_t object = grouping->ready.items[--grouping->ready.count];
        grouping->from = grouping->states[object];
        grouping->level = level_of(grouping->dump, object);
        grouping->own_class_references = 0;
        each_reference(grouping->dump, object, visit, grouping);
        if (grouping->own_class_references > 1)
            grouping->groups->all.items[grouping->from].is_forked = true;
    }
}

static void add_roots(struct grouping *grouping)
{
    array_each(root, &grouping->dump->roots) {
        root->root.node = add_group(grouping, NO_CLASS, 0);
        array_push(&grouping->graph->roots, root->root);
    }
    array_each(root, &grouping->dump->roots) {
        array_each(reference, &root->references) {
            grouping->from = root->root.node;
            grouping->level = root->level;
            visit(grouping, *reference);
            spread(grouping);
        }
    }
}

/* Those that have waited longest are nearest to the roots. */
static void enter_cycles(struct grouping *grouping)
{
    struct java_dump *dump = grouping->dump;
    int32_t *failures = xcalloc(dump->classes.count, sizeof *failures);
    for (size_t i = 0; i < grouping->waiting.count; i++) {
        uint32_t object = grouping->waiting.items[i], hold = grouping->states[object];
        if (dump->marks[object] & MARK_GROUPED)
            continue;
        uint32_t class = dump->objects[object].class;
        if (failures[class] < FAILURES_ALLOWED &&
            awaits_only_back_references(dump, grouping->awaited, grouping->states, object)) {
            failures[class] -= FAILURES_PER_SUCCESS;
            dump->marks[object] |= MARK_CLOSED;
            join(grouping, object, group_for(grouping, class, hold));
        } else {
            failures[class]++;
            join(grouping, object, add_group(grouping, class, hold));
        }
        spread(grouping);
    }
    free(failures);
}

static void add_native_memory(struct grouping *grouping)
{
    keep_owning_buffers(grouping->dump, grouping->groups);
    array_each(buffer, &grouping->dump->buffers) {
        struct hold hold = {0, grouping->states[buffer->object], FIELD_NATIVE_MEMORY};
        buffer->node = group_for(grouping, NATIVE_MEMORY_CLASS, with_hold(grouping, hold));
        grouping->groups->all.items[buffer->node].count++;
        grouping->graph->sizes.items[buffer->node] += buffer->int_value;
        grouping->groups->native += buffer->int_value;
    }
}

void groups_find(struct groups *groups, struct java_dump *dump, struct graph *graph)
{
    struct grouping *grouping = xcalloc(1, sizeof *grouping);
    grouping->dump = dump;
    grouping->groups = groups;
    grouping->graph = graph;
    grouping->awaited = find_levels(dump);
    grouping->states = groups->of_objects = large_calloc(dump->object_count, sizeof(uint32_t));
    array_push(&groups->holds, (struct hold){0});
    add_roots(grouping);
    enter_cycles(grouping);
    add_native_memory(grouping);
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (level_of(dump, object) == LEVEL_NONE)
            groups->garbage += object_size(dump, object);
    }
    free(grouping->awaited);
    array_free(&grouping->ready);
    array_free(&grouping->waiting);
    free(grouping);
}

void groups_add_edges(struct groups *groups, struct graph *graph)
{
    free(groups->of_objects);
    groups->of_objects = NULL;
    size_t count = groups->all.count, edge_count = 0;
    const struct hold *holds = groups->holds.items;
    large_reserve(&graph->first_edges, count);
    graph->first_edges.count = count;
    uint32_t *ends = memset(graph->first_edges.items, 0, count * sizeof *ends);
    array_each(group, &groups->all) {
        for (uint32_t at = group->hold; at; at = holds[at].previous)
            ends[holds[at].group]++;
    }
    for (size_t i = 0; i < count; i++)
        ends[i] = edge_count += ends[i];
    large_reserve(&graph->edges, edge_count);
    graph->edges.count = edge_count;
    /* Filled from the back, each node's end becomes its first. */
    for (uint32_t node = count; node-- > 0;) {
        for (uint32_t at = groups->all.items[node].hold; at; at = holds[at].previous)
            graph->edges.items[--ends[holds[at].group]] =
                (struct edge){node, GRIP_FIRM, holds[at].field};
    }
    array_free(&groups->holds);
}

void groups_free(struct groups *groups)
{
    array_free(&groups->all);
    array_free(&groups->holds);
    free(groups->of_objects);
}
