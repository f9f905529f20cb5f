/* A snapshot has only the start of each script. The rest is in the constants of the functions that
 * are compiled just now, and in the script's file. */
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/holders/v8/code_words.h"
#include "report/holders/v8/snapshot/snapshot_file.h"
#include "report/symbols/elf_file.h"

#include <unistd.h>

enum { LARGEST_SOURCE = 64 << 20 };

/* Returns false if the file is not there. */
static bool mark_words_of_file(struct js_heap *heap, const char *path)
{
    struct stat status;
    struct contents source = {0};
    int file = path[0] == '/' ? open_regular_file(NULL, path, &status) : -1;
    if (file < 0)
        return false;
    bool done = read_descriptor(file, path, LARGEST_SOURCE, &source, &(struct error){0});
    close(file);
    if (done)
        mark_words_of_source(heap, source.bytes, source.size);
    free(source.bytes);
    return done;
}

static bool is_literal_table(const char *name)
{
    return strcmp(name, "(constant pool)") == 0 || ends_with(name, "BoilerplateDescription") ||
           ends_with(name, "ScopeInfo") || strcmp(name, "(context local names)") == 0;
}

static void mark_keys(struct snapshot_file *snapshot, uint32_t literal)
{
    graph_each_edge(edge, &snapshot->heap->graph, literal) {
        if (snapshot->types.items[edge->target] == NODE_STRING)
            mark_word(snapshot->heap, span_of(node_name(snapshot, edge->target)), SPELLED_AS_KEY);
    }
}

/* Of one function, and not of those that it leads to. One whose script has no name came from eval
 * or new Function, and may have been made from data. */
static void mark_literals(struct snapshot_file *snapshot, uint32_t function, uint8_t *is_seen)
{
    struct js_heap *heap = snapshot->heap;
    ARRAY(uint32_t) work = {0};
    array_push(&work, function);
    while (work.count > 0) {
        uint32_t node = work.items[--work.count];
        bool has_literals = is_literal_table(node_name(snapshot, node));
        graph_each_edge(edge, &heap->graph, node) {
            uint32_t target = edge->target;
            const char *name = node_name(snapshot, target);
            if (has_literals && snapshot->types.items[target] == NODE_STRING)
                mark_word(heap, span_of(name), SPELLED_AS_WORD);
            /* Before V8 12, the description of an object literal has no name. */
            if (has_literals && snapshot->types.items[target] == NODE_CODE &&
                (!name[0] || ends_with(name, "ObjectBoilerplateDescription")))
                mark_keys(snapshot, target);
            if (snapshot->types.items[target] != NODE_CODE || is_seen[target] ||
                edge->label == LINK_SCRIPT)
                continue;
            is_seen[target] = true;
            if (js_follow(heap, target, LINK_SCRIPT) == NO_NODE)
                array_push(&work, target);
        }
    }
    array_free(&work);
}

void find_code_words(struct snapshot_file *snapshot)
{
    enum { KEPT_OF_A_STRING = 1024 };
    struct js_heap *heap = snapshot->heap;
    struct map files = {0};
    size_t missing = 0;
    uint8_t *is_seen = xcalloc(graph_node_count(&heap->graph), 1);
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        if (snapshot->types.items[node] != NODE_CODE)
            continue;
        const char *name = node_name(snapshot, node);
        uint32_t source = js_follow(heap, node, LINK_SOURCE);
        const char *file = source == NO_NODE ? NULL : js_script_file(heap, name);
        bool is_new = false;
        if (file)
            map_intern(&files, &file, sizeof file, &is_new);
        if (is_new) {
            const char *start = node_name(snapshot, source);
            mark_words_of_source(heap, start, strlen(start));
            missing += !mark_words_of_file(heap, file) && !starts_with(file, "node:") &&
                       strlen(start) >= KEPT_OF_A_STRING;
        }
        uint32_t script = js_follow(heap, node, LINK_SCRIPT);
        if (script != NO_NODE && snapshot->types.items[script] == NODE_CODE &&
            js_script_file(heap, node_name(snapshot, script)))
            mark_literals(snapshot, node, is_seen);
    }
    if (missing > 0)
        holders_note(heap->holders,
                     "The files of %zu of the scripts are not here. A property is named only if "
                     "the code is known to name it, so some steps of a path may be left out.",
                     missing);
    map_free(&files);
    free(is_seen);
}
