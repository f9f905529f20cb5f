/* Gives the names in a heap snapshot their meanings. */
#include "report/base/text.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/snapshot/json_stream.h"
#include "report/holders/v8/snapshot/snapshot_file.h"
#include "report/holders/v8/v8.h"

#include <sys/stat.h>

enum { EDGE_TYPE_MASK = (1 << EDGE_TYPE_BITS) - 1 };

/* Labels that do not outlast this file. */
#define LABEL_UNKNOWN UINT32_MAX
#define LABEL_DROPPED (UINT32_MAX - 1)

static uint32_t link_named(const char *name)
{
    static const struct {
        const char *name;
        enum js_link link;
    } links[] = {{"map", LINK_SHAPE},
                 {"context", LINK_CONTEXT},
                 {"previous", LINK_OUTER_CONTEXT},
                 {"scope_info", LINK_SCOPE},
                 {"extension", LINK_EXTENSION},
                 {"global_object", LINK_EXTENSION},
                 {"function", LINK_FUNCTION},
                 {"shared", LINK_FUNCTION_CODE},
                 {"script", LINK_SCRIPT},
                 {"script_or_debug_info", LINK_SCRIPT},
                 {"table", LINK_TABLE},
                 {"source", LINK_SOURCE}};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (strcmp(name, links[i].name) == 0)
            return links[i].link;
    }
    return strstr(name, "pair in WeakMap") ? LINK_WEAK_MAP_VALUE : LINK_HIDDEN;
}

static uint32_t label_named(struct js_heap *heap, enum edge_type type, const char *name)
{
    static const char symbol[] = "<symbol ";
    size_t size = strlen(name);
    if (type == EDGE_INTERNAL)
        return link_named(name);
    if (type == EDGE_CONTEXT)
        return variable_label(js_add_name(heap, name, size));
    /* The shape leads to the prototype too. */
    if (strcmp(name, "__proto__") == 0)
        return LABEL_DROPPED;
    if (starts_with(name, symbol) && ends_with(name, ">"))
        return property_label(js_add_name(heap, name + strlen(symbol), size - sizeof symbol));
    return property_label(js_add_name(heap, name, size));
}

static bool is_spare_link(struct snapshot_file *snapshot, uint8_t *uses, uint32_t node,
                          uint32_t shape)
{
    if (uses[shape] == LINKED_OBJECTS)
        array_push(&snapshot->heap->roots, (struct js_root){shape, ROOT_ENGINE, NULL});
    uses[shape] += uses[shape] <= LINKED_OBJECTS;
    return uses[shape] > LINKED_OBJECTS && snapshot->types.items[node] != NODE_SHAPE;
}

static void translate_edges(struct snapshot_file *snapshot)
{
    struct js_heap *heap = snapshot->heap;
    struct graph *graph = &heap->graph;
    size_t known_count = snapshot->texts.count << EDGE_TYPE_BITS;
    uint32_t *known =
        memset(xcalloc(known_count, sizeof *known), 0xff, known_count * sizeof *known);
    uint8_t *uses = xcalloc(graph_node_count(graph), 1);
    uint32_t kept = 0;
    for (uint32_t node = 0; node < graph_node_count(graph); node++) {
        uint32_t first = kept;
        graph_each_edge(edge, graph, node) {
            enum edge_type type = edge->label & EDGE_TYPE_MASK;
            uint32_t string = edge->label >> EDGE_TYPE_BITS, label = LINK_HIDDEN;
            const char *name = type == EDGE_HIDDEN ? "" : snapshot_text(snapshot, string);
            if (name[0]) {
                uint32_t *slot = &known[text_index(snapshot, string) << EDGE_TYPE_BITS | type];
                if (*slot == LABEL_UNKNOWN)
                    *slot = label_named(heap, type, name);
                label = *slot;
            }
            if (label == LABEL_DROPPED ||
                (label == LINK_SHAPE && is_spare_link(snapshot, uses, node, edge->target)))
                continue;
            graph->edges.items[kept++] = (struct edge){edge->target, GRIP_FIRM, label};
        }
        graph->first_edges.items[node] = first;
    }
    graph->edges.count = kept;
    graph->edges.capacity = kept + 1;
    graph->edges.items = xreallocarray(graph->edges.items, kept + 1, sizeof(struct edge));
    free(uses);
    free(known);
}

/* Turns them back on the table, which is simpler than closing the gaps. */
static void cut_edges_to_values(struct graph *graph, uint32_t table)
{
    graph_each_edge(edge, graph, table) {
        if (edge->label != LINK_SHAPE)
            edge->target = table;
    }
}

/* A WeakMap's table has an edge to each value, though it is the key that holds it. */
static void drop_edges_of_weak_tables(struct snapshot_file *snapshot)
{
    struct graph *graph = &snapshot->heap->graph;
    const uint8_t *types = snapshot->types.items;
    for (uint32_t node = 0; node < graph_node_count(graph); node++) {
        uint32_t table =
            types[node] == NODE_OBJECT ? js_follow(snapshot->heap, node, LINK_TABLE) : NO_NODE;
        if (table != NO_NODE && types[table] == NODE_WEAK_ARRAY)
            cut_edges_to_values(graph, table);
    }
}

static void name_exports(struct snapshot_file *snapshot, uint32_t table)
{
    struct js_heap *heap = snapshot->heap;
    struct edge *previous = NULL;
    graph_each_edge(edge, &heap->graph, table) {
        if (previous && may_be_export(snapshot, previous, edge)) {
            const char *name = node_name(snapshot, previous->target);
            edge->label = variable_label(js_add_name(heap, name, strlen(name)));
        }
        previous = edge;
    }
}

static enum js_kind kind_of_system(const char *name, enum js_kind otherwise)
{
    static const struct {
        const char *name;
        enum js_kind kind;
    } kinds[] = {
        {"Context", JS_CONTEXT}, {"NativeContext", JS_REALM},  {"SourceTextModule", JS_MODULE},
        {"Cell", JS_CELL},       {"PropertyCell", JS_CELL},    {"PromiseReaction", JS_REACTION},
        {"Map", JS_SHAPE},       {"DescriptorArray", JS_SHAPE}};
    const char *rest = name + strlen("system / ");
    size_t size = strcspn(rest, " ");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strlen(kinds[i].name) == size && strncmp(rest, kinds[i].name, size) == 0)
            return kinds[i].kind;
    }
    return otherwise;
}

/* A browser adds a window's address, and an element's attributes. */
static const char *type_named(struct js_heap *heap, const char *name)
{
    static const char *const leads[] = {"Detached ", "Node / "};
    size_t start = 0;
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        start += starts_with(name + start, leads[i]) ? strlen(leads[i]) : 0;
    int size = (int)(start + strcspn(name + start, " >\"'/{"));
    return js_text(heap, "%.*s%s", size, name, name[start] == '<' ? ">" : "");
}

static struct js_class class_named(struct js_heap *heap, enum node_type type, const char *name)
{
    static const char *const values[NODE_TYPES] = {
        [NODE_STRING] = "string", [NODE_JOINED_STRING] = "string", [NODE_SLICED_STRING] = "string",
        [NODE_NUMBER] = "number", [NODE_SYMBOL] = "symbol",        [NODE_BIGINT] = "bigint"};
    if (values[type])
        return (struct js_class){js_text(heap, "%s", values[type]), .kind = JS_VALUE};
    if (strcmp(name, "system / JSArrayBufferData") == 0)
        return (struct js_class){js_text(heap, "ArrayBuffer"), .kind = JS_NATIVE};
    if (strcmp(name, "system / JSProxy") == 0)
        return (struct js_class){js_text(heap, "Proxy"), .kind = JS_OBJECT};
    if (type == NODE_CODE || type == NODE_SHAPE)
        return (struct js_class){.kind = type == NODE_CODE ? JS_CODE : JS_SHAPE};
    if (starts_with(name, "system / "))
        return (struct js_class){.kind = kind_of_system(name, JS_STORAGE)};
    switch (type) {
    case NODE_REGEXP:
        return (struct js_class){js_text(heap, "RegExp"), .kind = JS_OBJECT};
    case NODE_CLOSURE:
        return (struct js_class){js_text(heap, "%s", name), .kind = JS_CLOSURE};
    case NODE_OBJECT:
    case NODE_NATIVE:
        return (struct js_class){type_named(heap, name),
                                 .kind = type == NODE_OBJECT ? JS_OBJECT : JS_NATIVE};
    default:
        return (struct js_class){.kind = type == NODE_SYNTHETIC ? JS_ROOTS : JS_STORAGE};
    }
}

static enum js_root_kind root_kind(const char *name)
{
    if (strcmp(name, "(Stack roots)") == 0 || strcmp(name, "(Handle scope)") == 0)
        return ROOT_STACK;
    bool is_handle = name[0] != '(' || strcmp(name, "(Global handles)") == 0 ||
                     strcmp(name, "(Traced handles)") == 0;
    return is_handle ? ROOT_HANDLE : ROOT_ENGINE;
}

/* Returns a byte for each node, which is set if the first node or a root leads to it. */
static uint8_t *find_live_nodes(const struct js_heap *heap)
{
    const struct graph *graph = &heap->graph;
    uint8_t *is_live = xcalloc(graph_node_count(graph), 1);
    ARRAY(uint32_t) work = {0};
    array_push(&work, 0);
    is_live[0] = true;
    array_each(root, &heap->roots) {
        array_push(&work, root->target);
        is_live[root->target] = true;
    }
    while (work.count > 0) {
        uint32_t node = work.items[--work.count];
        graph_each_edge(edge, graph, node) {
            if (!is_live[edge->target])
                array_push(&work, (uint32_t)edge->target);
            is_live[edge->target] = true;
        }
    }
    array_free(&work);
    return is_live;
}

/* The lists of roots give way to roots of our own, and garbage loses its size and its class. */
static void take_roots(struct snapshot_file *snapshot)
{
    struct js_heap *heap = snapshot->heap;
    uint8_t *is_live = find_live_nodes(heap), *types = snapshot->types.items;
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        if (!is_live[node]) {
            heap->graph.sizes.items[node] = 0;
            types[node] = NODE_ARRAY;
        }
        if (types[node] != NODE_SYNTHETIC && node > 0)
            continue;
        enum js_root_kind kind = root_kind(node_name(snapshot, node));
        heap->graph.sizes.items[node] = 0;
        graph_each_edge(edge, &heap->graph, node) {
            if (types[edge->target] != NODE_SYNTHETIC)
                array_push(&heap->roots, (struct js_root){edge->target, kind, NULL});
        }
    }
    free(is_live);
}

/* V8 also names an object by its Symbol.toStringTag, which may be data. So a name counts only if a
 * function has it. The map's keys are the texts' addresses. */
static struct map names_of_functions(const struct snapshot_file *snapshot)
{
    struct map names = {0};
    const char *last = NULL;
    for (uint32_t node = 0; node < snapshot->types.count; node++) {
        enum node_type type = snapshot->types.items[node];
        const char *name =
            type == NODE_CLOSURE || type == NODE_CODE ? node_name(snapshot, node) : last;
        if (name != last)
            map_intern(&names, &name, sizeof name, NULL);
        last = name;
    }
    return names;
}

static uint32_t *classify_nodes(struct snapshot_file *snapshot)
{
    struct js_heap *heap = snapshot->heap;
    uint32_t count = graph_node_count(&heap->graph), *classes = xcalloc(count, sizeof *classes);
    struct pair_map *index = xcalloc(1, sizeof *index);
    ARRAY(uint32_t) known = {0};
    array_reserve(&known, 1);
    struct map functions = names_of_functions(snapshot);
    for (uint32_t node = 0; node < count; node++) {
        enum node_type type = snapshot->types.items[node];
        const char *name = has_code_name(type) ? node_name(snapshot, node) : "";
        bool added;
        uint32_t at = pair_map_intern(index, type, (uintptr_t)name, &added);
        if (added) {
            bool is_tag = type == NODE_OBJECT && !starts_with(name, "system / ") &&
                          map_find(&functions, &name, sizeof name) == MAP_ABSENT;
            array_push(&known,
                       js_add_class(heap, class_named(heap, type, is_tag ? "Object" : name)));
        }
        classes[node] = known.items[at];
        if (type == NODE_CODE && js_follow(heap, node, LINK_SCRIPT) != NO_NODE)
            classes[node] = js_add_class(heap, (struct js_class){.kind = JS_FUNCTION_CODE});
        else if (type == NODE_CODE && js_follow(heap, node, LINK_SOURCE) != NO_NODE)
            classes[node] = js_add_class(
                heap, (struct js_class){.script = js_script_file(heap, name), .kind = JS_SCRIPT});
        if (class_at(heap, classes[node])->kind != JS_MODULE)
            continue;
        graph_each_edge(edge, &heap->graph, node) {
            if (snapshot->types.items[edge->target] == NODE_ARRAY)
                name_exports(snapshot, edge->target);
        }
    }
    array_free(&known);
    map_free(&functions);
    pair_map_free(index);
    free(index);
    return classes;
}

static uint32_t script_of(const struct js_heap *heap, uint32_t closure)
{
    uint32_t script = js_follow(heap, js_follow(heap, closure, LINK_FUNCTION_CODE), LINK_SCRIPT);
    /* Before V8 12, a debugger puts an object of its own in between. */
    if (script != NO_NODE && class_of(heap, script)->kind != JS_SCRIPT)
        script = js_follow(heap, script, LINK_SCRIPT);
    return script;
}

static void place_functions(struct snapshot_file *snapshot)
{
    struct js_heap *heap = snapshot->heap;
    array_each(location, &snapshot->locations) {
        uint32_t node = location->node, closure = node;
        if (class_of(heap, node)->kind == JS_OBJECT)
            closure = js_follow(heap, node, LINK_FUNCTION);
        uint32_t script = script_of(heap, closure);
        if (script == NO_NODE)
            continue;
        const char *file = class_of(heap, script)->script;
        struct js_class class = {class_of(heap, closure)->name, file, file, .line = location->line,
                                 .kind = closure == node ? JS_CLOSURE : JS_GENERATOR};
        heap->node_classes.items[node] = js_add_class(heap, class);
    }
}

bool is_heap_snapshot(const char *path)
{
    struct stat status;
    struct json_stream json;
    if (strstr(file_name_of(path), ".heapsnapshot") || ends_with(path, ".heaptimeline"))
        return true;
    if (stat(path, &status) != 0)
        return false;
    /* A pipe cannot be looked into, and nothing else can be read from one. */
    if (S_ISFIFO(status.st_mode))
        return true;
    if (!S_ISREG(status.st_mode) || !json_open(&json, path))
        return false;
    json_expect(&json, '{');
    json_read_string(&json, true);
    bool is_one = strcmp(json.text.items, "snapshot") == 0;
    json_close(&json);
    return is_one;
}

bool find_snapshot_holders(struct holders *holders, const char *path, struct error *error)
{
    struct js_heap heap = {.holders = holders};
    struct snapshot_file snapshot = {.heap = &heap};
    bool done = snapshot_file_read(&snapshot, path, error);
    if (done) {
        translate_edges(&snapshot);
        drop_edges_of_weak_tables(&snapshot);
        take_roots(&snapshot);
        read_scripts(&snapshot);
        uint32_t *classes = classify_nodes(&snapshot);
        memcpy(heap.node_classes.items, classes, heap.node_classes.count * sizeof *classes);
        free(classes);
        place_functions(&snapshot);
    }
    snapshot_file_free(&snapshot);
    if (done) {
        js_find_holders(&heap);
        holders->program = strings_add(&holders->strings, file_name_of(path));
    }
    js_heap_free(&heap);
    return done;
}
