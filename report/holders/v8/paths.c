/* The words on a path: which edges are steps, which are looked through, and the types' names. */
#include "format/javascript.h"
#include "report/base/text.h"
#include "report/holders/v8/keys.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/variables.h"

#include <math.h>
#include <sys/param.h>

/* An object with more properties is a dictionary, even if its keys are words of the code. */
enum { MOST_FIELDS = 128 };

/* What a node is to the edges that leave it. */
enum role { ROLE_UNKNOWN, ROLE_RECORD, ROLE_DICTIONARY, ROLE_LISTENERS };

/* Where a node lies in the container that begins its holder. */
enum depth { IN_NO_CONTAINER, IN_CONTAINER, IN_ELEMENT };

struct wording {
    const char *type;
    const char *step; /* from a closure to its variables, or from anything to a generator */
    const char *container;
    const char *storage; /* the type of its table or its elements */
    bool is_known, is_generic, is_promise;
};

struct namer {
    struct js_heap *heap;
    struct keys keys;
    uint8_t *roles, *depths;
    struct wording *wordings; /* of each class */
    const char **fields;      /* of each name, once it is needed */
    uint32_t events, target_events, next, timer_arguments;
    const char *listener_link;
    const char *pending, *weak_map_value, *listeners, *arguments, *dictionary;
};

/* How Node.js links its timers and wraps a listener: nothing that the program wrote. */
static const char *const plumbing[] = {"_idleNext",    "_idlePrev", "_onTimeout",
                                       "_onImmediate", "this",      "wrapFn"};

static const char *function_title(struct js_heap *heap, const char *lead,
                                  const struct js_class *class)
{
    const char *name = class->name && class->name[0] ? class->name : JS_ANONYMOUS;
    return class->file
               ? js_text(heap, "%s %s (%s:%u)", lead, name, script_title(class->file), class->line)
               : NULL;
}

static const char *plain_type(const struct js_class *class)
{
    switch (class->kind) {
    case JS_OBJECT:
    case JS_VALUE:
    case JS_NATIVE:
        return class->name && class->name[0] ? class->name : "Object";
    case JS_CLOSURE:
        return "Function";
    case JS_GENERATOR:
        return "Generator";
    case JS_CONTEXT:
        return JS_TYPE_CONTEXT;
    case JS_SCRIPT:
    case JS_FUNCTION_CODE:
    case JS_CODE:
        return "(code)";
    case JS_SHAPE:
        return "(shapes of objects)";
    default:
        return "(storage)";
    }
}

static const struct wording *wording_of(struct namer *namer, uint32_t node)
{
    struct js_heap *heap = namer->heap;
    struct wording *wording = &namer->wordings[heap->node_classes.items[node]];
    if (wording->is_known)
        return wording;
    const struct js_class *class = class_of(heap, node);
    if (class->kind == JS_CLOSURE || class->kind == JS_GENERATOR)
        wording->step =
            function_title(heap, class->kind == JS_CLOSURE ? "closure" : "suspended", class);
    wording->type = wording->step ? wording->step : js_text(heap, "%s", plain_type(class));
    bool is_container = is_collection(class);
    wording->container = is_container ? wording->type : NULL;
    if (class->kind == JS_OBJECT)
        wording->storage = js_text(heap, "storage of %s", wording->type);
    wording->is_generic =
        class->kind != JS_OBJECT || is_container || strcmp(wording->type, "Object") == 0;
    wording->is_promise = class->kind == JS_OBJECT && strcmp(wording->type, "Promise") == 0;
    wording->is_known = true;
    return wording;
}

static bool is_plain_object(struct namer *namer, uint32_t node)
{
    return wording_of(namer, node)->is_generic && class_of(namer->heap, node)->kind == JS_OBJECT;
}

/* Methods, accessors and the language's own symbols are not set as other keys are. */
static bool may_be_data(const struct js_heap *heap, const struct edge *edge)
{
    enum js_kind kind = class_of(heap, edge->target)->kind;
    return !heap->is_set_by_name.items[name_of_label(edge->label)] && kind != JS_CLOSURE &&
           kind != JS_STORAGE && !starts_with(label_text(heap, edge->label), "Symbol.");
}

/* If one of a plain object's keys is data, the others may be too, and only happen to be in the
 * code. */
static enum role role_of(struct namer *namer, uint32_t node)
{
    if (namer->roles[node] != ROLE_UNKNOWN)
        return namer->roles[node];
    size_t count = 0;
    bool has_data = false;
    graph_each_edge(edge, &namer->heap->graph, node) {
        count += is_property(edge->label);
        has_data |= is_property(edge->label) && may_be_data(namer->heap, edge);
    }
    bool is_dictionary = count > MOST_FIELDS || (has_data && is_plain_object(namer, node));
    return namer->roles[node] = is_dictionary ? ROLE_DICTIONARY : ROLE_RECORD;
}

/* NULL for one that is looked through. */
static const char *field_named(struct namer *namer, uint32_t label)
{
    static const char none[] = "";
    const char **field = &namer->fields[name_of_label(label)];
    if (!*field) {
        const char *name = label_text(namer->heap, label);
        bool is_hidden = name[0] == '.' || IS_AMONG(name, plumbing);
        *field = is_hidden ? none : js_text(namer->heap, "%s", name);
    }
    return *field == none ? NULL : *field;
}

static const char *property_step(struct namer *namer, struct arrival arrival, bool is_spelled)
{
    struct js_heap *heap = namer->heap;
    if (arrival.label == namer->events) {
        namer->roles[arrival.node] = ROLE_LISTENERS;
        return NULL;
    }
    if (arrival.label == namer->target_events)
        return namer->listeners;
    /* An EventTarget has a list of these for each event. */
    if (wording_of(namer, arrival.node)->type == namer->listener_link &&
        arrival.label == namer->next)
        return NULL;
    if (wording_of(namer, arrival.from)->type == namer->listener_link &&
        class_of(heap, arrival.node)->kind == JS_CLOSURE)
        return NULL;
    if (arrival.label == namer->timer_arguments)
        return namer->arguments;
    enum role role = role_of(namer, arrival.from);
    if (role == ROLE_LISTENERS)
        return is_spelled ? js_text(heap, "listeners of \"%s\"", label_text(heap, arrival.label))
                          : namer->listeners;
    return role == ROLE_RECORD && is_spelled ? field_named(namer, arrival.label) : NULL;
}

static bool is_pending(const struct js_heap *heap, uint32_t promise)
{
    graph_each_edge(edge, &heap->graph, promise) {
        if (class_of(heap, edge->target)->kind == JS_REACTION)
            return true;
    }
    return false;
}

/* Plain objects have one type, so their lists are known by a property that leads on and on. */
static bool is_plain_link(const struct js_heap *heap, struct arrival arrival)
{
    const struct js_class *class = class_of(heap, arrival.node);
    if (class->kind != JS_OBJECT || class != class_of(heap, arrival.from))
        return false;
    uint32_t next = js_follow(heap, arrival.node, arrival.label);
    return next != NO_NODE && class_of(heap, next) == class;
}

static void describe(void *context, struct arrival arrival, struct description *description)
{
    struct namer *namer = context;
    struct js_heap *heap = namer->heap;
    enum js_kind kind = class_of(heap, arrival.node)->kind;
    if (arrival.from == NO_NODE || kind == JS_ROOTS)
        return;
    const struct wording *wording = wording_of(namer, arrival.node);
    const struct wording *from = wording_of(namer, arrival.from);
    enum js_kind from_kind = class_of(heap, arrival.from)->kind;
    description->type = kind == JS_STORAGE && from->storage ? from->storage : wording->type;
    description->is_generic = wording->is_generic;

    bool is_spelled = keys_follow(&namer->keys, arrival);
    if (from_kind == JS_ROOTS)
        arrival.label = LINK_HIDDEN; /* the root has the name */
    if (is_variable(arrival.label)) {
        description->field = is_spelled ? field_named(namer, arrival.label) : NULL;
        description->is_essential = true;
    } else if (is_property(arrival.label)) {
        description->field = property_step(namer, arrival, is_spelled);
        if (description->field && wording->is_generic && !wording->container &&
            is_plain_link(heap, arrival))
            description->is_generic = false;
    } else if (arrival.label == LINK_WEAK_MAP_VALUE) {
        description->field = namer->weak_map_value;
    } else if (arrival.label == LINK_CONTEXT && from_kind == JS_CLOSURE && kind == JS_CONTEXT) {
        description->field = from->step;
        description->is_essential = true;
    } else if (kind == JS_REACTION && from->is_promise) {
        description->field = namer->pending;
    } else if (kind == JS_GENERATOR) {
        description->field = wording->step;
        description->is_essential = true;
    }

    /* A container that begins a holder gives it a shape. Deeper in, it is an element. */
    const struct graph *graph = &heap->graph;
    bool begins = description->field ||
                  (from_kind == JS_ROOTS && graph_edges_end(graph, arrival.from) ==
                                                graph->first_edges.items[arrival.from] + 1);
    if (begins && wording->container)
        description->container = wording->container;
    else if (begins && kind == JS_OBJECT && wording->is_generic &&
             role_of(namer, arrival.node) == ROLE_DICTIONARY)
        description->container = namer->dictionary;
    if (wording->is_promise && is_pending(heap, arrival.node))
        description->type = namer->pending;

    enum depth outer = begins ? IN_NO_CONTAINER : namer->depths[arrival.from];
    bool is_element = outer == IN_CONTAINER && (kind == JS_OBJECT || kind == JS_VALUE ||
                                                kind == JS_CLOSURE || kind == JS_NATIVE);
    namer->depths[arrival.node] = description->container ? IN_CONTAINER
                                  : is_element || (outer == IN_CONTAINER && kind != JS_STORAGE)
                                      ? IN_ELEMENT
                                      : outer;
    description->is_storage =
        !is_element && (outer != IN_NO_CONTAINER || kind != JS_OBJECT || description->container);
}

/* A Map's elements are its values, though it has as many keys. */
static uint64_t weight_as_elements(const struct holding *holding)
{
    return holding ? holding->elements * (strcmp(holding->type, "string") == 0 ? 1 : 3) : 0;
}

/* Many small containers, one in each element of an outer one, are not one container. */
static void choose_elements(struct holders *holders)
{
    const struct holding **best = xcalloc(holders->all.count, sizeof *best);
    uint64_t *containers = xcalloc(holders->all.count, sizeof *containers);
    uint64_t *objects = xcalloc(holders->all.count, sizeof *objects); /* elements but strings */
    array_each(holding, &holders->holdings) {
        const char *shape = holders->all.items[holding->holder].shape;
        if (!shape || !holding->type)
            continue;
        if (strcmp(holding->type, strcmp(shape, "dictionary") == 0 ? "Object" : shape) == 0)
            containers[holding->holder] +=
                holding->blocks - MIN(holding->elements, holding->blocks);
        objects[holding->holder] += strcmp(holding->type, "string") == 0 ? 0 : holding->elements;
        if (weight_as_elements(holding) > weight_as_elements(best[holding->holder]))
            best[holding->holder] = holding;
    }
    for (size_t i = 0; i < holders->all.count; i++) {
        struct holder *holder = &holders->all.items[i];
        if (containers[i] == 0)
            continue;
        bool is_single = containers[i] == 1 || holder->kind != HOLDER_FIELD;
        holder->elements = is_single && best[i]
                               ? (struct share){best[i]->type, best[i]->bytes, best[i]->elements}
                               : (struct share){0};
        if (holder->elements.name && 5 * holder->elements.blocks < 4 * objects[i])
            holder->elements = (struct share){"objects of several types", 0, objects[i]};
    }
    free(objects);
    free(containers);
    free(best);
}

/* No part may have more from a function than its whole has. */
static double bytes_in_parent(const struct holders *holders, const struct holder *holder,
                              const char *name)
{
    if (holder->parent == NO_HOLDER)
        return INFINITY;
    array_each(function, &holders->all.items[holder->parent].functions) {
        if (function->name == name)
            return function->bytes;
    }
    return INFINITY;
}

static int compare_by_bytes(const void *a, const void *b)
{
    const struct share *left = a, *right = b;
    return (left->bytes < right->bytes) - (left->bytes > right->bytes);
}

/* Optimized code allocates an object and its parts as one, and the sample stays with the first. So
 * samples are set against the exact size of a whole holder, and never of one type in it. Far too
 * few mean that the rest was allocated before the recording began. */
static void scale_functions(struct holders *holders)
{
    array_each(holder, &holders->all) {
        double sampled = 0;
        array_each(function, &holder->functions)
            sampled += function->bytes;
        array_each(function, &holder->functions)
            function->bytes = fmin(function->bytes * fmin(holder->retained / sampled, 2),
                                   bytes_in_parent(holders, holder, function->name));
        array_sort(&holder->functions, compare_by_bytes);
    }
}

/* Node.js and its packages have thousands of variables, nearly all of them tiny. */
static void drop_trifles(struct holders *holders)
{
    enum { TRIFLE = 4 << 10 };
    size_t kept = 0;
    array_each(index, &holders->ranking) {
        uint64_t retained = holders->all.items[*index].retained;
        if (retained >= TRIFLE || retained >= holders->total / TRIFLE)
            holders->ranking.items[kept++] = *index;
    }
    holders->ranking.count = kept;
}

void js_find_holders(struct js_heap *heap)
{
    forget_generated_scripts(heap);
    add_js_roots(heap);
    struct namer namer = {.heap = heap,
                          .events = js_property(heap, "_events"),
                          .target_events = js_property(heap, "kEvents"),
                          .next = js_property(heap, "next"),
                          .listener_link = js_text(heap, "Listener"),
                          .timer_arguments = js_property(heap, "_timerArgs"),
                          .pending = js_text(heap, "pending promise"),
                          .weak_map_value = js_text(heap, "value in a WeakMap"),
                          .listeners = js_text(heap, "listeners"),
                          .arguments = js_text(heap, "arguments"),
                          .dictionary = js_text(heap, "dictionary")};
    keys_start(&namer.keys, heap);
    namer.roles = xcalloc(graph_node_count(&heap->graph), sizeof *namer.roles);
    namer.depths = xcalloc(graph_node_count(&heap->graph), sizeof *namer.depths);
    namer.wordings = xcalloc(heap->classes.keys.count, sizeof *namer.wordings);
    namer.fields = xcalloc(heap->names.keys.count, sizeof *namer.fields);
    struct heap_reader reader = {describe, &namer, heap->samples.items, heap->samples.count};
    holders_find(heap->holders, &heap->graph, &reader);
    choose_elements(heap->holders);
    scale_functions(heap->holders);
    drop_trifles(heap->holders);
    heap->holders->heap = "V8";
    heap->holders->is_collected = true;
    keys_free(&namer.keys);
    free(namer.roles);
    free(namer.depths);
    free(namer.wordings);
    free(namer.fields);
}
