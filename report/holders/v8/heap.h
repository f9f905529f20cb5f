/* A JavaScript heap, as both readers give it: a graph, whose nodes have classes and whose edges
 * have labels. A reader leaves out weak references, and gives every other edge GRIP_FIRM. */
#ifndef HOLDERS_V8_HEAP_H
#define HOLDERS_V8_HEAP_H

#include "report/holders/graph/holders.h"
#include "report/holders/v8/spelling.h"

enum js_kind {
    JS_STORAGE, /* the inside of an object or a collection, or anything else of V8's */
    JS_OBJECT,
    JS_VALUE, /* a string, a number, a symbol */
    JS_CLOSURE,
    JS_GENERATOR, /* an async function too */
    JS_CONTEXT,   /* the variables of one call that its closures use */
    JS_REALM,     /* V8's NativeContext: a global object with its built-ins */
    JS_MODULE,
    JS_CELL,     /* a box for one variable */
    JS_REACTION, /* what waits for a promise */
    JS_SCRIPT,
    JS_FUNCTION_CODE, /* V8's SharedFunctionInfo */
    JS_CODE,
    JS_SHAPE, /* V8's Map, and its descriptors */
    JS_NATIVE,
    JS_ROOTS, /* a list in a snapshot, which is no object */
};

/* The texts are from `holders.strings`, and any may be NULL. A struct without padding. */
struct js_class {
    const char *name;   /* a context has one only if it is a block's */
    const char *script; /* of a closure, a generator or a script */
    const char *file;   /* in which the first two were written, by the script's source map */
    const char *thread; /* of a worker's objects */
    uint32_t line;
    enum js_kind kind;
};

/* A label is one of these, or else names a property or a variable. */
enum js_link {
    LINK_HIDDEN,
    LINK_SHAPE,
    LINK_CONTEXT,
    LINK_OUTER_CONTEXT,
    LINK_SCOPE,     /* from a context to what all the calls of its function share */
    LINK_EXTENSION, /* from a context to its module, or from a realm to its global object */
    LINK_FUNCTION,  /* from a generator */
    LINK_FUNCTION_CODE,
    LINK_SCRIPT,
    LINK_SOURCE,
    LINK_WEAK_MAP_VALUE, /* from its key */
    LINK_TABLE,          /* from a collection */
    LINK_COUNT,
};

/* Every object points at its shape. To spare those edges, only this many of them do, unless they
 * are shapes themselves. A shape with more objects also gets a root of the engine's. */
enum { LINKED_OBJECTS = 8 };

enum js_root_kind { ROOT_HANDLE, ROOT_STACK, ROOT_ENGINE };

struct js_root {
    uint32_t target;
    enum js_root_kind kind;
    const struct js_class *function; /* whose local it is, or NULL */
};

struct js_heap {
    struct holders *holders;
    struct graph graph;
    ARRAY(uint32_t) node_classes;
    struct map classes;
    struct map names;           /* of properties and variables */
    ARRAY(bool) is_set_by_name; /* for each of those, whether any script has it as a key */
    struct spelling spelling;
    struct map code_files;
    const char *root; /* the folder under which the scripts' paths lie, or NULL */
    ARRAY(struct js_root) roots;
    ARRAY(struct sampled_node) samples; /* all marked as exact: see scale_functions() */
};

static inline uint32_t property_label(uint32_t name)
{
    return LINK_COUNT + 2 * name;
}

static inline uint32_t variable_label(uint32_t name)
{
    return property_label(name) + 1;
}

static inline bool is_property(uint32_t label)
{
    return label >= LINK_COUNT && (label - LINK_COUNT) % 2 == 0;
}

static inline bool is_variable(uint32_t label)
{
    return label >= LINK_COUNT && (label - LINK_COUNT) % 2 == 1;
}

static inline uint32_t name_of_label(uint32_t label)
{
    return (label - LINK_COUNT) / 2;
}

static inline const char *label_text(const struct js_heap *heap, uint32_t label)
{
    return heap->names.keys.items[name_of_label(label)].bytes;
}

static inline const struct js_class *class_at(const struct js_heap *heap, uint32_t index)
{
    return heap->classes.keys.items[index].bytes;
}

static inline const struct js_class *class_of(const struct js_heap *heap, uint32_t node)
{
    return class_at(heap, heap->node_classes.items[node]);
}

uint32_t js_add_class(struct js_heap *heap, struct js_class class);
uint32_t js_add_name(struct js_heap *heap, const char *text, size_t size);

/* The label that a property of this name has. */
uint32_t js_property(struct js_heap *heap, const char *name);

/* The target of a node's first edge with that label. Both nodes may be NO_NODE. */
uint32_t js_follow(const struct js_heap *heap, uint32_t node, uint32_t label);

/* These give NO_NODE for any other node, or for the context of no module. */
uint32_t global_object_of(const struct js_heap *heap, uint32_t realm);
uint32_t module_of(const struct js_heap *heap, uint32_t context);

/* An Array, a Map or a Set, weak or not. */
bool is_collection(const struct js_class *class);

#define js_text(heap, ...) strings_format(&(heap)->holders->strings, __VA_ARGS__)

/* Fills in `heap->holders`. */
void js_find_holders(struct js_heap *heap);
void js_heap_free(struct js_heap *heap);

#endif
