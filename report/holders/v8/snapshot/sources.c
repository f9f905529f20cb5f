/* A snapshot has only the start of each script. The rest is in the constants of the functions that
 * are compiled just now, and in the script's file. */
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/holders/v8/keys.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/snapshot/snapshot_file.h"
#include "report/holders/v8/source.h"
#include "report/symbols/elf_file.h"

#include <ctype.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 64 << 20 };

/* Returns false if the file is not there. */
static bool read_script_file(struct js_heap *heap, const char *path)
{
    struct stat status;
    struct contents source = {0};
    int file = path[0] == '/' ? open_regular_file(NULL, path, &status) : -1;
    if (file < 0)
        return false;
    bool done = read_descriptor(file, path, LARGEST_SOURCE, &source, &(struct error){0});
    close(file);
    if (done)
        read_source(heap, path, (struct span){source.bytes, source.size});
    free(source.bytes);
    return done;
}

static bool is_string(const struct snapshot_file *snapshot, uint32_t node)
{
    return snapshot->types.items[node] == NODE_STRING;
}

/* Before V8 12, the description of an object literal has no name. */
static bool is_literal(const struct snapshot_file *snapshot, uint32_t node)
{
    const char *name = node_name(snapshot, node);
    return snapshot->types.items[node] == NODE_CODE &&
           (!name[0] || ends_with(name, "ObjectBoilerplateDescription"));
}

/* They stand in the order of the code, so `jobs.push({ user })` has "jobs", "push" and a literal.
 * Those of a constructor are taken for its fields. */
static void read_constants(struct snapshot_file *snapshot, uint32_t pool, owner_id constructed,
                           enum author author)
{
    struct js_heap *heap = snapshot->heap;
    struct span last = {0};
    graph_each_edge(constant, &heap->graph, pool) {
        struct span word = span_of(node_name(snapshot, constant->target));
        if (is_string(snapshot, constant->target)) {
            note_key(heap, constructed, word, false, author);
            last = adds_element(word) ? last : word;
        } else if (is_literal(snapshot, constant->target)) {
            graph_each_edge(key, &heap->graph, constant->target) {
                if (is_string(snapshot, key->target))
                    note_key(heap, elements_of(owner_named(last)),
                             span_of(node_name(snapshot, key->target)), true, author);
            }
        }
    }
}

/* Its constants are in its bytecode, which machine code may stand before. */
static void read_function(struct snapshot_file *snapshot, uint32_t function, enum author author,
                          uint8_t *is_seen)
{
    const struct js_heap *heap = snapshot->heap;
    const char *name = node_name(snapshot, function);
    bool constructs = isupper((unsigned char)name[0]) ||
                      (author != BY_RUNTIME && strcmp(name, FIELDS_INITIALIZER) == 0);
    ARRAY(uint32_t) work = {0};
    array_push(&work, function);
    while (work.count > 0) {
        uint32_t node = work.items[--work.count];
        graph_each_edge(edge, &heap->graph, node) {
            uint32_t part = edge->target;
            if (snapshot->types.items[part] != NODE_CODE || is_seen[part] ||
                edge->label == LINK_SCRIPT)
                continue;
            is_seen[part] = true;
            if (strcmp(node_name(snapshot, part), "(constant pool)") == 0)
                read_constants(snapshot, part, constructs ? owner_named(span_of(name)) : NO_OWNER,
                               author);
            else if (js_follow(heap, part, LINK_SCRIPT) == NO_NODE)
                array_push(&work, part);
        }
    }
    array_free(&work);
}

/* NULL unless the node is a script that is code. */
static const char *file_of(struct snapshot_file *snapshot, uint32_t node)
{
    if (node == NO_NODE || snapshot->types.items[node] != NODE_CODE ||
        js_follow(snapshot->heap, node, LINK_SOURCE) == NO_NODE)
        return NULL;
    const char *file = js_script_file(snapshot->heap, node_name(snapshot, node));
    return is_code(snapshot->heap, file) ? file : NULL;
}

void read_scripts(struct snapshot_file *snapshot)
{
    enum { KEPT_OF_A_STRING = 1024 };
    struct js_heap *heap = snapshot->heap;
    struct map files = {0}, cut_files = {0};
    size_t missing = 0;
    find_required_files(heap);
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        const char *file = file_of(snapshot, node);
        bool is_new = false;
        if (file)
            map_intern(&files, &file, sizeof file, &is_new);
        if (!is_new || read_script_file(heap, file))
            continue;
        struct span start = span_of(node_name(snapshot, js_follow(heap, node, LINK_SOURCE)));
        read_source(heap, file, start);
        if (start.size >= KEPT_OF_A_STRING) {
            map_intern(&cut_files, &file, sizeof file, NULL);
            missing += author_of(file) != BY_RUNTIME;
        }
    }
    uint8_t *is_seen = xcalloc(graph_node_count(&heap->graph), 1);
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        const char *file = snapshot->types.items[node] == NODE_CODE
                               ? file_of(snapshot, js_follow(heap, node, LINK_SCRIPT))
                               : NULL;
        if (file && map_find(&cut_files, &file, sizeof file) != MAP_ABSENT)
            read_function(snapshot, node, author_of(file), is_seen);
    }
    if (missing > 0)
        holders_note(heap->holders,
                     "The files of %zu of the scripts are not here. A property is named only if "
                     "the code is known to name it, so some steps of a path may be left out.",
                     missing);
    map_free(&files);
    map_free(&cut_files);
    free(is_seen);
}
