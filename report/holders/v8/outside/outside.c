/* Reads V8's heaps from outside, with no help from the process, and gives them the graph that a
 * snapshot would have. */
#include "report/base/progress.h"
#include "report/base/units.h"
#include "report/holders/v8/outside/marking.h"
#include "report/holders/v8/outside/names.h"
#include "report/holders/v8/outside/samples.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/v8.h"
#include "report/input/proc.h"

/* The keys of a larger dictionary are data, and are not even read. */
enum { MOST_NAMED_KEYS = 1 << 15 };

struct reading {
    struct v8_memory memory;
    struct marking marking;
    struct names names;
    struct js_heap heap;
    struct map stores; /* the addresses of buffers' bytes, which several workers may share */
    ARRAY(uint32_t) store_nodes;
    struct found_samples samples;
    ARRAY(tagged) scripts;
};

static void add_edge(struct reading *reading, tagged value, uint32_t label)
{
    struct object target = object_in_place(&reading->memory, value);
    if (!target.value || !target.chunk->heap)
        return;
    uint32_t node = node_of(&reading->marking, target);
    if (node == NO_NODE)
        node = node_of(&reading->marking, object_of(&reading->memory, value));
    if (node != NO_NODE)
        graph_add_edge(&reading->heap.graph, node, GRIP_FIRM, label);
}

static void add_named_edge(struct reading *reading, struct object key, tagged value,
                           bool is_variable)
{
    enum v8_type type = type_of(&reading->memory, key);
    if (type != V8_STRING && type != V8_SYMBOL)
        return;
    uint32_t name = name_of_key(&reading->names, key);
    add_edge(reading, value, is_variable ? variable_label(name) : property_label(name));
}

/* As in a snapshot, the edge goes straight to the value, past the table that it is in. */
static void add_properties(struct reading *reading, struct object object, enum v8_type type,
                           const struct shape *shape)
{
    const struct v8_memory *memory = &reading->memory;
    struct object table = object_field(memory, object, OBJECT_PROPERTIES);
    uint64_t first = TABLE_PREFIX + memory->layout.dictionary_prefix;
    if (!shape->is_dictionary) {
        uint64_t end = type_of(memory, table) != V8_PROPERTIES
                           ? 0
                           : object_extent(memory, table, object_field(memory, table, 0)).size;
        for (uint64_t i = 0; item_offset(i) < end; i++)
            add_edge(reading, object_word(table, item_offset(i)), label_at(shape->outside, i));
    } else if (type == V8_GLOBAL) {
        for (uint64_t i = TABLE_PREFIX; i < array_length(table); i++) {
            struct object cell = object_field(memory, table, item_offset(i));
            if (type_of(memory, cell) == V8_PROPERTY_CELL)
                add_named_edge(reading, object_field(memory, cell, PROPERTY_CELL_NAME),
                               object_word(cell, PROPERTY_CELL_VALUE), false);
        }
    } else if (small_integer(object_word(table, item_offset(TABLE_COUNT))) <= MOST_NAMED_KEYS) {
        for (uint64_t i = first; i + 1 < array_length(table); i += 3)
            add_named_edge(reading, object_field(memory, table, item_offset(i)),
                           object_word(table, item_offset(i + 1)), false);
    }
}

/* A module has a table of its exports, by name. */
static void add_exports(struct reading *reading, struct object module)
{
    struct object table = object_field(&reading->memory, module, MODULE_EXPORTS);
    for (uint64_t i = TABLE_PREFIX; i + 1 < array_length(table); i += 2)
        add_named_edge(reading, object_field(&reading->memory, table, item_offset(i)),
                       object_word(table, item_offset(i + 1)), true);
}

static void add_context_edges(struct reading *reading, struct object context, bool is_realm)
{
    static const enum js_link links[] = {LINK_SCOPE, LINK_OUTER_CONTEXT, LINK_EXTENSION};
    uint32_t first = COUNT_OF(links);
    struct labels variables =
        is_realm ? (struct labels){0} : variables_of(&reading->names, context, &first);
    for (uint64_t i = 0; i < array_length(context); i++)
        add_edge(reading, object_word(context, item_offset(i)),
                 i < first && i < COUNT_OF(links) ? links[i] : label_at(variables, i - first));
}

static uint32_t link_at(const struct layout *layout, enum v8_type type, int64_t offset)
{
    if (type == V8_FUNCTION && offset == layout->function_context)
        return LINK_CONTEXT;
    if (type == V8_GENERATOR && offset == OBJECT_FIRST_FIELD + WORD_SIZE)
        return LINK_CONTEXT;
    return type == V8_SHARED && offset == layout->shared_script ? LINK_SCRIPT : LINK_HIDDEN;
}

static uint64_t size_outside(struct reading *reading, struct object object, enum v8_type type)
{
    enum { LARGEST_BUFFER_BITS = 40 };
    if (type == V8_STRING)
        return external_size(&reading->memory, object);
    if (type != V8_ARRAY_BUFFER)
        return 0;
    uint64_t store = object_word(object, reading->memory.layout.buffer_store);
    uint64_t length = object_word(object, reading->memory.layout.buffer_length);
    bool is_new = false;
    if (store && length && length >> LARGEST_BUFFER_BITS == 0)
        map_intern(&reading->stores, &store, sizeof store, &is_new);
    if (is_new)
        array_push(&reading->store_nodes, graph_node_count(&reading->heap.graph));
    return is_new ? length : 0;
}

static uint32_t class_of_object(struct reading *reading, struct object object, enum v8_type type,
                                const struct shape *shape)
{
    struct names *names = &reading->names;
    switch (type) {
    case V8_FUNCTION:
        return class_of_function(names, object, JS_CLOSURE);
    case V8_GENERATOR:
        return class_of_function(names, object_field(&reading->memory, object, OBJECT_FIRST_FIELD),
                                 JS_GENERATOR);
    case V8_SCRIPT:
        array_push(&reading->scripts, object.value);
        return class_of_script(names, object);
    default:
        return shape->class;
    }
}

static void add_object(struct reading *reading, struct object object)
{
    const struct v8_memory *memory = &reading->memory;
    struct marking *marking = &reading->marking;
    struct object map = object_field(memory, object, 0);
    enum v8_type type = type_of_map(memory, map);
    struct extent extent = strong_extent(marking, object, map);
    struct shape *shape = shape_of(&reading->names, object);
    graph_add_node(&reading->heap.graph, extent.size + size_outside(reading, object, type));
    array_push(&reading->heap.node_classes, class_of_object(reading, object, type, shape));

    if (type >= V8_OBJECT && type != V8_PROXY)
        add_properties(reading, object, type, shape);
    if (type == V8_MODULE)
        add_exports(reading, object);
    if (type == V8_CONTEXT)
        add_context_edges(reading, object,
                          class_at(&reading->heap, shape->class)->kind == JS_REALM);
    for (uint64_t at = WORD_SIZE; type != V8_CONTEXT && at < extent.pointers; at += WORD_SIZE) {
        uint32_t label = label_at(shape->inside, at / WORD_SIZE);
        if (!is_weak_field(type, at))
            add_edge(reading, object_word(object, at),
                     label ? label : link_at(&memory->layout, type, (int64_t)at));
    }
    for (uint32_t at = first_weak_entry(marking, object); at;
         at = marking->entries.items[at - 1].next)
        add_edge(reading, marking->entries.items[at - 1].value, LINK_WEAK_MAP_VALUE);
    if (++shape->objects <= LINKED_OBJECTS || type == V8_MAP)
        add_edge(reading, map.value, LINK_SHAPE);
    else if (shape->objects == LINKED_OBJECTS + 1 && node_of(marking, map) != NO_NODE)
        array_push(&reading->heap.roots,
                   (struct js_root){node_of(marking, map), ROOT_ENGINE, NULL});
}

static void add_objects(struct reading *reading)
{
    PROGRESS("Following references");
    const struct v8_memory *memory = &reading->memory;
    for (size_t i = 0; i < memory->copy.chunks.count; i++) {
        progress_at(i, memory->copy.chunks.count);
        for (size_t group = 0; group < MARK_GROUPS; group++) {
            for (uint64_t bits = reading->marking.marks[i].live[group]; bits; bits &= bits - 1) {
                uint64_t offset = (64 * group + __builtin_ctzll(bits)) * WORD_SIZE;
                tagged value = memory->copy.chunks.items[i].address + offset + OBJECT_TAG;
                add_object(reading, object_in_place(memory, value));
            }
        }
    }
}

static void add_roots(struct reading *reading)
{
    const struct v8_memory *memory = &reading->memory;
    array_each(found, &reading->marking.roots) {
        struct js_root root = {node_of(&reading->marking, object_of(memory, found->value)),
                               found->kind, NULL};
        if (found->function)
            root.function = class_at(
                &reading->heap,
                class_of_function(&reading->names, object_of(memory, found->function), JS_CLOSURE));
        if (root.target != NO_NODE)
            array_push(&reading->heap.roots, root);
    }
}

static void add_sample(struct reading *reading, struct allocating *allocating, uint32_t node,
                       const struct found_sample *sample)
{
    const char *function = allocating_function(allocating, sample->stack);
    if (node != NO_NODE && function)
        array_push(&reading->heap.samples,
                   (struct sampled_node){node, function, sample->bytes, true});
}

static void add_samples(struct reading *reading, const struct target *target,
                        const struct native_options *options)
{
    struct found_samples *samples = &reading->samples;
    if (samples->objects.count + samples->blocks.count == 0)
        return;
    resolve_handles(samples, &reading->memory.copy);
    struct allocating *allocating = allocating_open(reading->heap.holders, target, options);
    array_each(sample, &samples->objects)
        add_sample(reading, allocating,
                   node_of(&reading->marking, object_of(&reading->memory, sample->value)), sample);
    array_each(sample, &samples->blocks) {
        uint32_t store = map_find(&reading->stores, &sample->value, sizeof sample->value);
        if (store != MAP_ABSENT)
            add_sample(reading, allocating, reading->store_nodes.items[store], sample);
    }
    allocating_close(allocating);
}

static void name_threads(struct reading *reading, const struct target *target)
{
    const struct heap_copy *copy = &reading->memory.copy;
    reading->names.threads = xcalloc(copy->isolates.count, sizeof *reading->names.threads);
    for (size_t i = 0; i < copy->isolates.count; i++) {
        long thread = copy->isolates.items[i].thread;
        if (thread && thread != target->pid)
            reading->names.threads[i] = js_text(&reading->heap, "worker thread %ld", thread);
    }
}

static void note_gaps(struct reading *reading, const struct target *target)
{
    struct holders *holders = reading->heap.holders;
    uint64_t missing = target->missing ? target->missing : reading->memory.copy.unread;
    if (missing > 0)
        holders_note(holders, "%s %s, so the answer is partial.",
                     format_bytes((double)missing).text,
                     target->missing ? "is missing from the core, which is cut short"
                                     : "of the heap could not be read");
    if (reading->marking.is_torn)
        holders_note(holders, "V8 was in the middle of moving a large object, which is left out "
                              "with all that it holds. The answer is partial.");
    holders_note(holders, "This is the JavaScript heap, with its Buffers. For the memory of addons "
                          "and of Node.js itself, add --native.");
    holders->is_partial = missing > 0 || reading->marking.is_torn;
}

static bool read_heaps(struct reading *reading, struct target *target, struct error *error)
{
    struct v8_memory *memory = &reading->memory;
    const struct loaded *module = find_v8_module(memory->modules);
    if (!module)
        return fail(error, "%s does not run V8", target->name);
    if (!layout_learn(&memory->layout, module, target->name, error) ||
        !copy_heaps(&memory->copy, target, &memory->layout,
                    look_for_samples(&reading->samples, memory->modules), error))
        return false;
    mark_live_objects(&reading->marking, memory);
    if (reading->marking.count == 0)
        return fail_with_hint(error, "--native shows the holders of malloc's memory.",
                              "%s: no JavaScript heap was found in it%s", target->name,
                              target->missing ? ", and the core is cut short" : "");
    if (reading->marking.count > GRAPH_MAX_NODES / 2 ||
        reading->marking.pointers > GRAPH_MAX_EDGES / 4)
        return fail(error, "%s has more than the limit of %s objects or %s references",
                    target->name, format_count(GRAPH_MAX_NODES >> 1).text,
                    format_count(GRAPH_MAX_EDGES >> 2).text);
    name_threads(reading, target);
    add_objects(reading);
    add_roots(reading);
    find_required_files(&reading->heap);
    array_each(script, &reading->scripts)
        read_script(&reading->names, object_of(memory, *script));
    note_gaps(reading, target);
    return true;
}

bool runs_v8(struct target *target, const struct native_options *options)
{
    struct modules modules = {0};
    modules_find(&modules, target, &options->symbols);
    bool found = find_v8_module(&modules) != NULL;
    modules_free(&modules);
    return found;
}

bool find_v8_holders(struct holders *holders, struct target *target,
                     const struct native_options *options, struct error *error)
{
    struct modules modules = {0};
    modules_find(&modules, target, &options->symbols);
    struct reading *reading = xcalloc(1, sizeof *reading);
    reading->memory.modules = &modules;
    struct proc_path root = proc_path(target->proc_id, "root");
    reading->heap.holders = holders;
    reading->heap.root = target->proc_id ? root.text : options->symbols.sysroot;
    reading->names.memory = &reading->memory;
    reading->names.sysroot = options->symbols.sysroot;
    reading->names.heap = &reading->heap;
    bool done = read_heaps(reading, target, error);
    if (done)
        add_samples(reading, target, options);

    /* The copy goes before the dominators need their memory. */
    heap_copy_free(&reading->memory.copy);
    marking_free(&reading->marking);
    names_free(&reading->names);
    map_free(&reading->stores);
    array_free(&reading->store_nodes);
    found_samples_free(&reading->samples);
    array_free(&reading->scripts);
    modules_free(&modules);
    if (done) {
        js_find_holders(&reading->heap);
        holders->program = strings_add(&holders->strings, target->program);
        holders->pid = target->pid;
        holders->pause = target->pause;
    }
    js_heap_free(&reading->heap);
    free(reading);
    return done;
}
