#include "report/holders/v8/keys.h"

#include "report/holders/v8/scripts.h"

static uint32_t add_naming(struct keys *keys, owner_id owner, unsigned authors)
{
    bool added;
    uint32_t index = pair_map_intern(&keys->naming_index, owner, authors, &added);
    if (added)
        array_push(&keys->namings, (struct naming){owner, authors});
    return index;
}

void keys_start(struct keys *keys, struct js_heap *heap)
{
    keys->heap = heap;
    keys->emitter_events = js_property(heap, "_events");
    keys->node_namings = large_calloc(graph_node_count(&heap->graph), sizeof *keys->node_namings);
    add_naming(keys, NO_OWNER, BY_ANYONE);
}

void keys_free(struct keys *keys)
{
    free(keys->node_namings);
    pair_map_free(&keys->naming_index);
    pair_map_free(&keys->step_index);
    array_free(&keys->namings);
    array_free(&keys->steps);
}

static bool is_named(const struct js_class *class, const char *name)
{
    return class->name && strcmp(class->name, name) == 0;
}

/* An instance or a function may have been made by anyone's code, and has its class's keys too. */
static unsigned who_spells_key(const struct js_heap *heap, struct naming object,
                               const struct js_class *class, uint32_t key)
{
    const struct spelling *spelling = &heap->spelling;
    if (is_named(class, "Object"))
        return who_spells(spelling, object.owner, key, object.authors);
    return who_spells(spelling, owner_named(span_of(class->name)), key, BY_ANYONE)
               ?: who_spells(spelling, object.owner, key, BY_ANYONE)
               ?: who_spells(spelling, owner_named(span_of(FIELDS_INITIALIZER)), key, BY_ANYONE);
}

/* The edges that do not lead from a container to its element. */
static bool leads_inside(const struct keys *keys, const struct js_class *from, uint32_t label,
                         enum js_kind kind)
{
    return kind == JS_STORAGE || kind == JS_CONTEXT || from->kind == JS_CELL ||
           label == keys->emitter_events || is_named(from, "Proxy");
}

static struct key_step work_out(struct keys *keys, struct naming naming,
                                const struct js_class *from, uint32_t label, enum js_kind kind)
{
    const struct js_heap *heap = keys->heap;
    if (from->script && (from->kind == JS_ROOTS || label == LINK_CONTEXT))
        naming.authors = author_of(from->script) | BY_PROGRAM;
    else if (label == LINK_CONTEXT || from->kind == JS_REALM) /* which has every script's globals */
        naming.authors = 0;

    unsigned authors = 0; /* of the edge's name */
    if (is_variable(label) || (is_property(label) && from->kind == JS_ROOTS))
        authors = naming.authors;
    else if (is_property(label) && label != keys->emitter_events)
        authors = who_spells_key(heap, naming, from, name_of_label(label));

    if (authors)
        naming =
            (struct naming){owner_named(span_of(label_text(heap, label))), authors | BY_PROGRAM};
    else if (!leads_inside(keys, from, label, kind))
        naming.owner = elements_of(naming.owner);
    return (struct key_step){add_naming(keys, naming.owner, naming.authors), authors != 0};
}

bool keys_follow(struct keys *keys, struct arrival arrival)
{
    const struct js_heap *heap = keys->heap;
    uint32_t naming = keys->node_namings[arrival.from],
             from = heap->node_classes.items[arrival.from];
    enum js_kind kind = class_of(heap, arrival.node)->kind;
    bool added;
    uint32_t index = pair_map_intern(&keys->step_index, (uint64_t)naming << 32 | from,
                                     (uint64_t)arrival.label << 32 | kind, &added);
    if (added)
        array_push(&keys->steps, work_out(keys, keys->namings.items[naming], class_at(heap, from),
                                          arrival.label, kind));
    keys->node_namings[arrival.node] = keys->steps.items[index].naming;
    return keys->steps.items[index].is_spelled;
}
