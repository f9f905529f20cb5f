#include "report/holders/v8/snapshot/snapshot_file.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/v8/snapshot/json_stream.h"

#include <errno.h>
#include <jansson.h>

enum { MOST_FIELDS = 16, MOST_TYPES = 32, CELL_SIZE = 16 };

/* Where the fields that we use are in the rows of one list. */
struct columns {
    size_t count, at[4];
    uint8_t types[MOST_TYPES];
};

struct parser {
    struct snapshot_file *snapshot;
    struct json_stream json;
    struct columns nodes, edges, locations;
    uint64_t node_count, edge_count;
    uint64_t edges_of_nodes;
};

static const char *const node_type_names[] = {"hidden",
                                              "array",
                                              "string",
                                              "object",
                                              "code",
                                              "closure",
                                              "regexp",
                                              "number",
                                              "native",
                                              "synthetic",
                                              "concatenated string",
                                              "sliced string",
                                              "symbol",
                                              "bigint",
                                              "object shape",
                                              NULL};
static const char *const edge_type_names[] = {"hidden",  "context",  "property", "internal",
                                              "element", "shortcut", "weak",     NULL};

static size_t index_in(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (text && strcmp(text, name) == 0)
            return i;
    }
    return SIZE_MAX;
}

static bool find_columns(struct columns *columns, const json_t *fields, const char *const *names)
{
    columns->count = json_array_size(fields);
    bool found = columns->count <= MOST_FIELDS;
    for (size_t i = 0; names[i]; i++)
        found &= (columns->at[i] = index_in(fields, names[i])) != SIZE_MAX;
    return found;
}

/* A type that we do not know counts as hidden. */
static void find_types(struct columns *columns, const json_t *types, const char *const *names)
{
    for (size_t i = 0; names[i]; i++) {
        size_t at = index_in(json_array_get(types, columns->at[0]), names[i]);
        if (at < MOST_TYPES)
            columns->types[at] = i;
    }
}

static void read_header(struct parser *parser)
{
    static const char *const node_fields[] = {"type", "name", "self_size", "edge_count", NULL};
    static const char *const edge_fields[] = {"type", "name_or_index", "to_node", NULL};
    static const char *const location_fields[] = {"object_index", "script_id", "line", NULL};
    json_read_value(&parser->json, true);
    json_t *header = json_loadb(parser->json.text.items, parser->json.text.count, 0, NULL);
    const json_t *meta = json_object_get(header, "meta");
    if (!find_columns(&parser->nodes, json_object_get(meta, "node_fields"), node_fields) ||
        !find_columns(&parser->edges, json_object_get(meta, "edge_fields"), edge_fields))
        json_fail(&parser->json, "its header does not describe its nodes and edges");
    if (!find_columns(&parser->locations, json_object_get(meta, "location_fields"),
                      location_fields))
        parser->locations.count = 0;
    find_types(&parser->nodes, json_object_get(meta, "node_types"), node_type_names);
    find_types(&parser->edges, json_object_get(meta, "edge_types"), edge_type_names);
    parser->node_count = json_integer_value(json_object_get(header, "node_count"));
    parser->edge_count = json_integer_value(json_object_get(header, "edge_count"));
    json_decref(header);
    if (parser->node_count == 0)
        json_fail(&parser->json, "its header counts no nodes");
}

static uint32_t string_number(struct parser *parser, uint64_t number)
{
    if (number >= MOST_STRINGS) {
        json_fail(&parser->json, "a name is not among its strings");
        return 0;
    }
    return number;
}

static void want(struct snapshot_file *snapshot, uint32_t string)
{
    while (snapshot->wanted.count <= string / 64)
        array_push(&snapshot->wanted, 0);
    snapshot->wanted.items[string / 64] |= 1ULL << string % 64;
}

static void end_list(struct parser *parser)
{
    if (json_accept(&parser->json, ','))
        json_fail(&parser->json, "a list is longer than its header says");
    json_expect(&parser->json, ']');
}

/* Leaves each node's count of edges where its first edge will be. */
static void read_nodes(struct parser *parser)
{
    struct snapshot_file *snapshot = parser->snapshot;
    struct js_heap *heap = snapshot->heap;
    const struct columns *columns = &parser->nodes;
    uint64_t row[MOST_FIELDS];
    json_expect(&parser->json, '[');
    for (uint64_t i = 0; i < parser->node_count && !parser->json.problem; i++) {
        json_numbers(&parser->json, i, row, columns->count);
        enum node_type type = columns->types[row[columns->at[0]] % MOST_TYPES];
        uint32_t name = string_number(parser, row[columns->at[1]]);
        if (has_code_name(type))
            want(snapshot, name);
        if (row[columns->at[2]] >> 40 || row[columns->at[3]] > parser->edge_count)
            json_fail(&parser->json, "a node has an impossible size");
        array_push(&snapshot->types, type);
        array_push(&heap->node_classes, name);
        array_push(&heap->graph.sizes, row[columns->at[2]]);
        array_push(&heap->graph.first_edges, row[columns->at[3]]);
        parser->edges_of_nodes += row[columns->at[3]];
    }
    end_list(parser);
    if (parser->edges_of_nodes != parser->edge_count)
        json_fail(&parser->json, "its nodes have more or fewer edges than its header says");
}

static uint32_t node_number(struct parser *parser, uint64_t offset)
{
    uint64_t width = parser->nodes.count;
    uint64_t node = offset >> 32 ? offset / width : (uint32_t)offset / (uint32_t)width;
    if (node < parser->node_count && node * width == offset)
        return node;
    json_fail(&parser->json, "it refers to a node that it does not have");
    return 0;
}

bool may_be_export(const struct snapshot_file *snapshot, const struct edge *name,
                   const struct edge *cell)
{
    return snapshot->types.items[name->target] == NODE_STRING &&
           snapshot->types.items[cell->target] == NODE_HIDDEN &&
           snapshot->heap->graph.sizes.items[cell->target] <= CELL_SIZE;
}

static void add_edge(struct parser *parser, uint32_t node, const uint64_t *row, bool is_first)
{
    struct snapshot_file *snapshot = parser->snapshot;
    struct graph *graph = &snapshot->heap->graph;
    const struct columns *columns = &parser->edges;
    enum edge_type type = columns->types[row[columns->at[0]] % MOST_TYPES];
    uint32_t target = node_number(parser, row[columns->at[2]]), label = EDGE_HIDDEN;
    enum node_type from = snapshot->types.items[node];
    if (type == EDGE_WEAK && from == NODE_ARRAY)
        snapshot->types.items[node] = NODE_WEAK_ARRAY;
    if (type == EDGE_WEAK || (type == EDGE_SHORTCUT && from != NODE_OBJECT))
        return;
    if (type >= EDGE_CONTEXT && type <= EDGE_INTERNAL) {
        uint32_t name = string_number(parser, row[columns->at[1]]);
        if (from != NODE_ARRAY &&
            from != NODE_WEAK_ARRAY) /* whose edges are named by their indexes */
            want(snapshot, name);
        label = name << EDGE_TYPE_BITS | type;
    }
    graph_add_edge(graph, target, GRIP_FIRM, label);
    const struct edge *edge = array_last(&graph->edges);
    const uint32_t *names = snapshot->heap->node_classes.items;
    if (from == NODE_CODE && snapshot->types.items[target] == NODE_STRING)
        want(snapshot, names[target]);
    else if (from == NODE_ARRAY && !is_first && may_be_export(snapshot, edge - 1, edge))
        want(snapshot, names[edge[-1].target]);
}

static void read_edges(struct parser *parser)
{
    struct graph *graph = &parser->snapshot->heap->graph;
    uint64_t row[MOST_FIELDS], taken = 0;
    json_expect(&parser->json, '[');
    for (uint32_t node = 0; node < graph_node_count(graph) && !parser->json.problem; node++) {
        uint32_t count = graph->first_edges.items[node], first = graph->edges.count;
        graph->first_edges.items[node] = first;
        for (uint32_t i = 0; i < count && !parser->json.problem; i++) {
            json_numbers(&parser->json, taken++, row, parser->edges.count);
            add_edge(parser, node, row, graph->edges.count == first);
        }
    }
    end_list(parser);
}

static void read_locations(struct parser *parser)
{
    const struct columns *columns = &parser->locations;
    uint64_t row[MOST_FIELDS];
    if (columns->count == 0) {
        json_read_value(&parser->json, false);
        return;
    }
    json_expect(&parser->json, '[');
    for (size_t i = 0; !parser->json.problem && !json_accept(&parser->json, ']'); i++) {
        json_numbers(&parser->json, i, row, columns->count);
        uint32_t node = node_number(parser, row[columns->at[0]]);
        array_push(&parser->snapshot->locations,
                   (struct function_place){node, row[columns->at[1]], row[columns->at[2]] + 1});
    }
}

static bool is_wanted(const struct snapshot_file *snapshot, size_t string)
{
    return string / 64 < snapshot->wanted.count &&
           snapshot->wanted.items[string / 64] >> string % 64 & 1;
}

static void read_strings(struct parser *parser)
{
    struct snapshot_file *snapshot = parser->snapshot;
    struct json_stream *json = &parser->json;
    size_t count = 0;
    array_each(word, &snapshot->wanted) {
        array_push(&snapshot->kept_before, count);
        count += __builtin_popcountll(*word);
    }
    json_expect(json, '[');
    for (size_t i = 0; json_more(json, i, ']'); i++) {
        json_read_string(json, is_wanted(snapshot, i));
        if (is_wanted(snapshot, i))
            array_push(&snapshot->texts,
                       arena_copy(&snapshot->arena, json->text.items, json->text.count + 1));
    }
    if (snapshot->texts.count < count)
        json_fail(json, "a name is not among its strings");
}

const char *snapshot_text(const struct snapshot_file *snapshot, uint32_t string)
{
    return is_wanted(snapshot, string) ? snapshot->texts.items[text_index(snapshot, string)] : "";
}

static bool is_too_large(const struct parser *parser)
{
    return parser->node_count > GRAPH_MAX_NODES / 2 || parser->edge_count > GRAPH_MAX_EDGES / 2;
}

/* Returns how many of the parts that must be there, in this order, were read. */
static size_t read_parts(struct parser *parser)
{
    static const struct {
        const char *key;
        void (*read)(struct parser *);
    } parts[] = {{"snapshot", read_header},
                 {"nodes", read_nodes},
                 {"edges", read_edges},
                 {"strings", read_strings}};
    struct json_stream *json = &parser->json;
    size_t done = 0;
    json_expect(json, '{');
    for (size_t i = 0; !is_too_large(parser) && json_more(json, i, '}'); i++) {
        json_read_string(json, true);
        json_expect(json, ':');
        if (done < COUNT_OF(parts) && strcmp(json->text.items, parts[done].key) == 0)
            parts[done++].read(parser);
        else if (done > 1 && strcmp(json->text.items, "locations") == 0)
            read_locations(parser);
        else if (done > 0)
            json_read_value(json, false);
        else
            break;
    }
    if (done < COUNT_OF(parts))
        json_fail(json, "it lacks its nodes, edges or strings, or has them out of order");
    return done;
}

static bool explain(const struct parser *parser, size_t parts, const char *path,
                    struct error *error)
{
    static const char cut_hint[] =
        "A process that runs out of memory while it writes one leaves it so. 'heapprof holders "
        "PID' needs none of the process's memory.";
    if (is_too_large(parser))
        return fail(error, "%s has more than the limit of %s objects or %s references", path,
                    format_count(GRAPH_MAX_NODES >> 1).text,
                    format_count(GRAPH_MAX_EDGES >> 1).text);
    if (parser->json.is_cut)
        return fail_with_hint(error, cut_hint, "%s: the heap snapshot is %s", path,
                              gztell(parser->json.file) == 0 ? "empty" : "cut short");
    if (parts == 0)
        return fail(error, "%s is not a heap snapshot", path);
    return fail(error, "%s: the heap snapshot is damaged: %s", path, parser->json.problem);
}

bool snapshot_file_read(struct snapshot_file *snapshot, const char *path, struct error *error)
{
    PROGRESS("Reading");
    struct parser parser = {.snapshot = snapshot};
    if (!json_open(&parser.json, path))
        return fail(error, "%s: %s", path, strerror(errno));
    array_reserve(&snapshot->heap->graph.edges, 1);
    size_t parts = read_parts(&parser);
    bool done = !parser.json.problem || explain(&parser, parts, path, error);
    json_close(&parser.json);
    return done;
}

void snapshot_file_free(struct snapshot_file *snapshot)
{
    array_free(&snapshot->types);
    array_free(&snapshot->locations);
    array_free(&snapshot->wanted);
    array_free(&snapshot->kept_before);
    array_free(&snapshot->texts);
    arena_free(&snapshot->arena);
}
