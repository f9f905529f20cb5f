#include "report/holders/graph/holders.h"

#include "report/base/progress.h"
#include "report/holders/graph/dominators.h"
#include "report/holders/graph/sharing.h"
#include "report/holders/graph/totals.h"

struct collapse {
    struct holders *holders;
    const struct graph *graph;
    const struct heap_reader *reader;
    uint32_t *dominators;
    struct sharing sharing;
    uint32_t *holdings; /* of each node */
    struct pair_map holder_index, holding_index, steps, shared_index;
    ARRAY(uint32_t) step_holders, shared_holders;
    ARRAY(uint32_t) nearest_roots; /* for each holder, the root with the shortest path to it */
    uint32_t last_linked;          /* the node that last led to one of its own type */
};

static uint32_t holder_named(struct collapse *collapse, uint32_t parent, const char *name,
                             enum holder_kind kind)
{
    bool added;
    uint32_t index = pair_map_intern(&collapse->holder_index, parent, (uintptr_t)name, &added);
    if (added) {
        array_push(&collapse->holders->all,
                   (struct holder){.name = name, .kind = kind, .parent = parent});
        array_push(&collapse->nearest_roots,
                   parent == NO_HOLDER ? index : collapse->nearest_roots.items[parent]);
    }
    return index;
}

static struct holding *holding_of(const struct collapse *collapse, uint32_t node)
{
    return &collapse->holders->holdings.items[collapse->holdings[node]];
}

static struct holding *hold(struct collapse *collapse, uint32_t holder, uint32_t node,
                            const struct description *description)
{
    bool added;
    collapse->holdings[node] =
        pair_map_intern(&collapse->holding_index, holder, (uintptr_t)description->type, &added);
    if (added)
        array_push(&collapse->holders->holdings,
                   (struct holding){holder, description->type,
                                    .is_storage = description->is_storage,
                                    .is_untyped = description->is_untyped});
    struct holding *holding = holding_of(collapse, node);
    uint64_t size = collapse->graph->sizes.items[node];
    holding->bytes += size;
    uint64_t blocks = (size > 0) + description->more_blocks;
    holding->blocks += blocks;
    holding->elements += description->is_storage ? 0 : blocks;
    holding->pinned += description->pinned;
    return holding;
}

/* A field that is on the path already is a recursion, and leads back to that place. */
static uint32_t step_into(struct collapse *collapse, uint32_t holder, const char *field)
{
    bool added;
    uint32_t step = pair_map_intern(&collapse->steps, holder, (uintptr_t)field, &added);
    if (added) {
        const struct holder *path[HOLDER_DEPTH_LIMIT];
        size_t depth = holder_path(collapse->holders, holder, path), at = 0;
        while (at < depth && (path[at]->name != field || path[at]->kind != HOLDER_FIELD))
            at++;
        uint32_t next = at < depth ? (uint32_t)(path[at] - collapse->holders->all.items)
                        : depth == HOLDER_DEPTH_LIMIT
                            ? holder
                            : holder_named(collapse, holder, field, HOLDER_FIELD);
        array_push(&collapse->step_holders, next);
    }
    return collapse->step_holders.items[step];
}

/* Returns each root's holder. */
static uint32_t *hold_roots(struct collapse *collapse)
{
    struct holders *holders = collapse->holders;
    uint32_t *names = xcalloc(collapse->graph->roots.count, sizeof *names), *name = names;
    array_each(root, &collapse->graph->roots) {
        uint32_t holder = *name++ = holder_named(
            collapse, NO_HOLDER, strings_add(&holders->strings, root->name), HOLDER_ROOT);
        if (root->file) {
            holders->all.items[holder].file = strings_add(&holders->strings, root->file);
            holders->all.items[holder].line = root->line;
        }
        if (root->thread)
            holder = holder_named(collapse, holder, strings_add(&holders->strings, root->thread),
                                  HOLDER_THREAD);
        hold(collapse, holder, root->node, &(struct description){0});
    }
    return names;
}

static const char *name_sharers(struct holders *holders, uint32_t nearest,
                                const struct sharers *sharers)
{
    const char *names[SHARER_LIMIT] = {0};
    for (uint32_t i = 0; i < sharers->count; i++)
        names[i] = holders->all.items[sharers->names[i]].name;
    struct strings *strings = &holders->strings;
    if (sharers->count == 2)
        return strings_format(strings, "shared by %s and %s", names[0], names[1]);
    if (sharers->count == 3)
        return strings_format(strings, "shared by %s, %s and %s", names[0], names[1], names[2]);
    return strings_format(strings, "shared by %s and several others",
                          holders->all.items[nearest].name);
}

static uint32_t shared_holder(struct collapse *collapse, struct arrival arrival)
{
    const struct sharers *sharers = sharers_of(&collapse->sharing, arrival.node);
    if (sharers->count == 1)
        return sharers->names[0];
    uint32_t nearest = collapse->nearest_roots.items[holding_of(collapse, arrival.from)->holder];
    bool added;
    uint32_t index = pair_map_intern(&collapse->shared_index, nearest, (uintptr_t)sharers, &added);
    if (added) {
        const char *name = name_sharers(collapse->holders, nearest, sharers);
        uint32_t holder = holder_named(collapse, NO_HOLDER, name, HOLDER_SHARED);
        collapse->nearest_roots.items[holder] = nearest;
        array_push(&collapse->shared_holders, holder);
    }
    return collapse->shared_holders.items[index];
}

static void hold_reached(struct collapse *collapse, struct arrival arrival,
                         const struct description *description)
{
    uint32_t dominator = collapse->dominators[arrival.node];
    bool is_link = description->type && !description->is_generic &&
                   description->type == holding_of(collapse, arrival.from)->type;
    uint32_t holder = dominator == NO_NODE ? shared_holder(collapse, arrival)
                                           : holding_of(collapse, dominator)->holder;
    /* What is reached through several inner holders belongs to none of them. */
    if (description->field && !is_link &&
        (holder == holding_of(collapse, arrival.from)->holder || description->is_essential))
        holder = step_into(collapse, holder, description->field);
    if (!collapse->holders->all.items[holder].shape && dominator == arrival.from)
        collapse->holders->all.items[holder].shape = description->container;
    struct holding *holding = hold(collapse, holder, arrival.node, description);
    if (is_link) {
        holding->links++;
        holding->forks += collapse->last_linked == arrival.from;
        collapse->last_linked = arrival.from;
    }
}

static void hold_all(struct collapse *collapse, const struct reach *reach)
{
    for (uint32_t i = 0; i < graph_node_count(collapse->graph); i++) {
        struct arrival arrival = reach->arrivals[i];
        if (i < reach->reached && arrival.from == NO_NODE)
            continue;
        struct description description = {0};
        collapse->reader->describe(collapse->reader->context, arrival, &description);
        if (i < reach->reached)
            hold_reached(collapse, arrival, &description);
        else
            hold(collapse, i < reach->first_in_cycle ? LOST_HOLDER : LOST_CYCLES_HOLDER,
                 arrival.node, &description);
    }
}

void holders_find(struct holders *holders, struct graph *graph, const struct heap_reader *reader)
{
    PROGRESS("Finding what holds each block");
    struct reach reach;
    reach_find(graph, &reach);
    struct collapse *collapse = xcalloc(1, sizeof *collapse);
    collapse->holders = holders;
    collapse->graph = graph;
    collapse->reader = reader;
    collapse->dominators = dominators_find(graph);
    collapse->holdings = large_calloc(graph_node_count(graph), sizeof *collapse->holdings);
    collapse->last_linked = NO_NODE;

    holder_named(collapse, NO_HOLDER, "lost", HOLDER_LOST);
    holder_named(collapse, LOST_HOLDER, "in cycles", HOLDER_LOST);
    uint32_t *names = hold_roots(collapse);
    sharing_find(&collapse->sharing, graph, &reach, collapse->dominators, names);
    hold_all(collapse, &reach);
    holders_add_up(holders, reader, collapse->holdings);

    free(names);
    free(collapse->dominators);
    free(collapse->holdings);
    sharing_free(&collapse->sharing);
    pair_map_free(&collapse->holder_index);
    pair_map_free(&collapse->holding_index);
    pair_map_free(&collapse->steps);
    pair_map_free(&collapse->shared_index);
    array_free(&collapse->step_holders);
    array_free(&collapse->shared_holders);
    array_free(&collapse->nearest_roots);
    free(collapse);
    reach_free(&reach);
}

void holders_free(struct holders *holders)
{
    array_each(holder, &holders->all) {
        array_free(&holder->types);
        array_free(&holder->functions);
    }
    array_free(&holders->all);
    array_free(&holders->holdings);
    array_free(&holders->ranking);
    array_free(&holders->pinning_functions);
    array_free(&holders->notes);
    strings_free(&holders->strings);
}

void holders_note(struct holders *holders, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = xvasprintf(format, arguments);
    va_end(arguments);
    array_push(&holders->notes, strings_add(&holders->strings, note));
    free(note);
}

size_t holder_path(const struct holders *holders, uint32_t holder,
                   const struct holder *path[HOLDER_DEPTH_LIMIT])
{
    size_t depth = 0;
    for (uint32_t at = holder; at != NO_HOLDER; at = holders->all.items[at].parent)
        depth++;
    for (size_t i = depth; i-- > 0; holder = holders->all.items[holder].parent)
        path[i] = &holders->all.items[holder];
    return depth;
}
