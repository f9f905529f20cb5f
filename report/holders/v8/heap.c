#include "report/holders/v8/heap.h"

#include "format/javascript.h"
#include "report/base/text.h"

uint32_t js_add_class(struct js_heap *heap, struct js_class class)
{
    return map_intern(&heap->classes, &class, sizeof class, NULL);
}

uint32_t js_add_name(struct js_heap *heap, const char *text, size_t size)
{
    bool added;
    uint32_t name = map_intern(&heap->names, text, size, &added);
    if (added)
        array_push(&heap->spellings, NOT_SPELLED);
    return name;
}

uint32_t js_property(struct js_heap *heap, const char *name)
{
    return property_label(js_add_name(heap, name, strlen(name)));
}

uint32_t js_follow(const struct js_heap *heap, uint32_t node, uint32_t label)
{
    if (node == NO_NODE)
        return NO_NODE;
    graph_each_edge(edge, &heap->graph, node) {
        if (edge->label == label)
            return edge->target;
    }
    return NO_NODE;
}

const char *js_script_file(struct js_heap *heap, const char *name)
{
    static const char lead[] = "system / Script / "; /* in later snapshots */
    if (name && starts_with(name, lead))
        name += strlen(lead);
    if (!name || !name[0] || strcmp(name, "system / Script") == 0 || starts_with(name, "data:"))
        return NULL;
    char *path = xstrdup(name);
    if (strstr(name, "://"))
        url_to_path(path, starts_with(name, "file://") ? name + strlen("file://") : name);
    const char *file = strings_add(&heap->holders->strings, path);
    free(path);
    return file;
}

const char *js_text(struct js_heap *heap, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const char *kept = strings_add(&heap->holders->strings, text);
    free(text);
    return kept;
}

void js_heap_free(struct js_heap *heap)
{
    graph_free(&heap->graph);
    array_free(&heap->node_classes);
    map_free(&heap->classes);
    map_free(&heap->names);
    array_free(&heap->spellings);
    array_free(&heap->roots);
    array_free(&heap->samples);
}
