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

void find_code_words(struct snapshot_file *snapshot)
{
    enum { KEPT_OF_A_STRING = 1024 };
    struct js_heap *heap = snapshot->heap;
    struct map files = {0};
    size_t missing = 0;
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
        } else if (is_literal_table(name)) {
            graph_each_edge(edge, &heap->graph, node) {
                const char *word = node_name(snapshot, edge->target);
                if (snapshot->types.items[edge->target] == NODE_STRING)
                    mark_word(heap, word, strlen(word));
            }
        }
    }
    if (missing > 0)
        holders_note(heap->holders,
                     "The files of %zu of the scripts are not here. A property is named only if "
                     "the code is known to name it, so some steps of a path may be left out.",
                     missing);
    map_free(&files);
}
