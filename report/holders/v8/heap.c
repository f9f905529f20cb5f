#include "report/holders/v8/heap.h"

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
        array_push(&heap->is_set_by_name, false);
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

uint32_t global_object_of(const struct js_heap *heap, uint32_t realm)
{
    return class_of(heap, realm)->kind == JS_REALM ? js_follow(heap, realm, LINK_EXTENSION)
                                                   : NO_NODE;
}

uint32_t module_of(const struct js_heap *heap, uint32_t context)
{
    uint32_t module = js_follow(heap, context, LINK_EXTENSION);
    return module != NO_NODE && class_of(heap, module)->kind == JS_MODULE ? module : NO_NODE;
}

bool is_collection(const struct js_class *class)
{
    static const char *const names[] = {"Array", "Map", "Set", "WeakMap", "WeakSet"};
    return class->kind == JS_OBJECT && class->name && IS_AMONG(class->name, names);
}

void js_heap_free(struct js_heap *heap)
{
    graph_free(&heap->graph);
    array_free(&heap->node_classes);
    map_free(&heap->classes);
    map_free(&heap->names);
    array_free(&heap->is_set_by_name);
    spelling_free(&heap->spelling);
    map_free(&heap->code_files);
    array_free(&heap->roots);
    array_free(&heap->samples);
}
