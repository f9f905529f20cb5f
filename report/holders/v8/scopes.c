#include "report/holders/v8/scopes.h"

#include "report/holders/v8/scripts.h"

enum { DEEPEST_NESTING = 64 };

/* The keeper of what a property of the global object holds. */
#define GLOBAL_KEEPER (NO_NODE - 1)

static uint32_t *script_tally(struct scopes *scopes, const struct js_class *class)
{
    return tally(&scopes->scripts, (uintptr_t) class->script, (uintptr_t) class->thread);
}

bool is_loaded_once(struct scopes *scopes, const struct js_class *class)
{
    return class->script && *script_tally(scopes, class) <= 1;
}

static int compare_scope(const void *node, const void *scope)
{
    uint32_t left = *(const uint32_t *)node, right = ((const struct scope *)scope)->node;
    return (left > right) - (left < right);
}

static struct scope *scope_of(const struct scopes *scopes, uint32_t node)
{
    return scopes->all.count ? bsearch(&node, scopes->all.items, scopes->all.count,
                                       sizeof(struct scope), compare_scope)
                             : NULL;
}

static void list_lone_contexts(struct scopes *scopes, const struct js_heap *heap)
{
    struct tallies contexts = {0};
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        const struct js_class *class = class_of(heap, node);
        if (class->kind == JS_CONTEXT)
            ++*tally(&contexts, js_follow(heap, node, LINK_SCOPE), 0);
        else if (class->kind == JS_SCRIPT && class->script &&
                 author_of(class->script) != BY_RUNTIME)
            ++*script_tally(scopes, class);
    }
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        if (class_of(heap, node)->kind == JS_CONTEXT &&
            *tally(&contexts, js_follow(heap, node, LINK_SCOPE), 0) == 1)
            array_push(&scopes->all, (struct scope){.node = node});
    }
    tallies_free(&contexts);
}

static bool is_written_function(const struct js_class *class)
{
    return (class->kind == JS_CLOSURE || class->kind == JS_GENERATOR) && class->file;
}

static void note_user(struct scopes *scopes, const struct js_heap *heap, uint32_t function)
{
    uint32_t context = js_follow(heap, function, LINK_CONTEXT);
    for (int depth = 0; depth < DEEPEST_NESTING && context != NO_NODE; depth++) {
        struct scope *scope = scope_of(scopes, context);
        if (scope && scope->users++ > 0)
            return;
        if (scope)
            scope->function = class_of(heap, function);
        context = js_follow(heap, context, LINK_OUTER_CONTEXT);
    }
}

/* Marks an object and its storage, and so too the objects in those, to some depth.
 * NOLINTNEXTLINE(misc-no-recursion) */
static void mark_kept(const struct js_heap *heap, uint32_t *keepers, uint32_t node, uint32_t keeper,
                      int depth)
{
    if (keepers[node] != NO_NODE)
        return;
    keepers[node] = keeper;
    bool is_object = class_of(heap, node)->kind == JS_OBJECT;
    graph_each_edge(edge, &heap->graph, node) {
        enum js_kind kind = class_of(heap, edge->target)->kind;
        if (kind == JS_STORAGE ? is_object : kind == JS_OBJECT && depth > 0)
            mark_kept(heap, keepers, edge->target, keeper, depth - (kind == JS_OBJECT));
    }
}

/* The collection that a variable has, or those in its fields, with their elements. */
static void mark_collections(const struct js_heap *heap, uint32_t *keepers, uint32_t value,
                             uint32_t keeper)
{
    if (class_of(heap, value)->kind == JS_CELL)
        value = js_follow(heap, value, LINK_HIDDEN);
    if (value == NO_NODE)
        return;
    if (is_collection(class_of(heap, value))) {
        mark_kept(heap, keepers, value, keeper, 1);
        return;
    }
    graph_each_edge(edge, &heap->graph, value) {
        if (is_property(edge->label) && is_collection(class_of(heap, edge->target)))
            mark_kept(heap, keepers, edge->target, keeper, 1);
    }
}

/* For each node in a collection of the program's, the context that has the variable. */
static uint32_t *find_keepers(const struct scopes *scopes, const struct js_heap *heap)
{
    uint32_t count = graph_node_count(&heap->graph);
    uint32_t *keepers = memset(large_calloc(count, sizeof *keepers), 0xff, count * sizeof *keepers);
    array_each(scope, &scopes->all) {
        if (!scope->function || author_of(scope->function->file) != BY_PROGRAM)
            continue;
        graph_each_edge(edge, &heap->graph, scope->node) {
            if (is_variable(edge->label))
                mark_collections(heap, keepers, edge->target, scope->node);
        }
    }
    for (uint32_t node = 0; node < count; node++) {
        uint32_t global = global_object_of(heap, node);
        if (global == NO_NODE)
            continue;
        graph_each_edge(edge, &heap->graph, global) {
            if (is_property(edge->label) && class_of(heap, edge->target)->kind != JS_CLOSURE)
                mark_collections(heap, keepers, edge->target, GLOBAL_KEEPER);
        }
    }
    return keepers;
}

/* A scope that has the keeping variable itself, or is around that, is not its result. */
static void note_hold(struct scopes *scopes, const struct js_heap *heap, uint32_t from,
                      uint32_t keeper, uint32_t function)
{
    uint32_t context = js_follow(heap, function, LINK_CONTEXT);
    for (int depth = 0; depth < DEEPEST_NESTING && context != NO_NODE && context != from; depth++) {
        struct scope *scope = scope_of(scopes, context);
        keeper = keeper == context ? NO_NODE : keeper;
        if (scope)
            *(keeper == NO_NODE ? &scope->is_held_otherwise : &scope->is_collected) = true;
        context = js_follow(heap, context, LINK_OUTER_CONTEXT);
    }
}

static void note_holds(struct scopes *scopes, const struct js_heap *heap)
{
    uint32_t *keepers = find_keepers(scopes, heap);
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        enum js_kind kind = class_of(heap, node)->kind;
        if (kind == JS_CODE || kind == JS_SHAPE || kind == JS_ROOTS)
            continue;
        graph_each_edge(edge, &heap->graph, node) {
            if (is_written_function(class_of(heap, edge->target)))
                note_hold(scopes, heap, node, keepers[node], edge->target);
        }
    }
    free(keepers);
}

/* A snapshot does not name a block's variables. So that a process reads the same, neither makes
 * roots of them. */
static bool is_block(const struct js_heap *heap, uint32_t context)
{
    if (class_of(heap, context)->name)
        return true;
    graph_each_edge(edge, &heap->graph, context) {
        if (is_variable(edge->label) || edge->label == LINK_EXTENSION)
            return false;
    }
    return true;
}

/* The variables of an inner function with one user are better told through that user, which may be
 * a timer or a listener. */
static bool is_root(struct scopes *scopes, const struct js_heap *heap, const struct scope *scope)
{
    if (!scope->function || is_block(heap, scope->node) || !is_loaded_once(scopes, scope->function))
        return false;
    if (module_of(heap, scope->node) != NO_NODE)
        return true;
    uint32_t outer = js_follow(heap, scope->node, LINK_OUTER_CONTEXT);
    bool is_outermost = outer == NO_NODE || class_of(heap, outer)->kind != JS_CONTEXT;
    return (!scope->is_collected || scope->is_held_otherwise) &&
           (is_outermost || (scope->users > 1 && scope_of(scopes, outer)));
}

void scopes_find(struct scopes *scopes, const struct js_heap *heap)
{
    list_lone_contexts(scopes, heap);
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        if (is_written_function(class_of(heap, node)))
            note_user(scopes, heap, node);
    }
    note_holds(scopes, heap);
    array_each(scope, &scopes->all)
        scope->is_root = is_root(scopes, heap, scope);
}

void scopes_free(struct scopes *scopes)
{
    array_free(&scopes->all);
    tallies_free(&scopes->scripts);
}
