/* The names in a copy of V8's heap: of classes and properties, which maps have; of variables, which
 * scopes have; and of functions, with their places. Each is worked out once. */
#ifndef HOLDERS_V8_NAMES_H
#define HOLDERS_V8_NAMES_H

#include "report/holders/graph/pairs.h"
#include "report/holders/v8/heap.h"
#include "report/holders/v8/outside/objects.h"

/* The labels of some fields. Those past the count are LINK_HIDDEN. */
struct labels {
    uint32_t *items;
    uint32_t count;
};

/* What all the objects of one map have in common. */
struct shape {
    uint32_t class;
    uint32_t objects; /* so far */
    bool is_dictionary;
    struct labels inside, outside; /* by word of the object, and by item of its property array */
};

struct script_lines {
    const char *file;
    struct script *map;     /* or NULL */
    ARRAY(uint32_t) starts; /* the position of each line after the first */
};

struct names {
    const struct v8_memory *memory;
    struct js_heap *heap;
    const char *sysroot;  /* or NULL */
    const char **threads; /* for each isolate: "worker thread 7", or NULL */
    struct pair_map shape_index, scope_index, function_index, script_index, key_index;
    ARRAY(struct shape) shapes;
    ARRAY(struct labels) scopes;
    ARRAY(uint32_t) function_classes;
    ARRAY(struct script_lines) scripts;
    ARRAY(uint32_t) keys;
    struct arena arena;
    struct text text;
};

static inline uint32_t label_at(struct labels labels, uint64_t index)
{
    return index < labels.count ? labels.items[index] : LINK_HIDDEN;
}

struct labels new_labels(struct names *names, uint32_t count);

/* NULL for the main thread's. */
const char *isolate_name(const struct names *names, struct object object);

/* "" if it has none, or is no function. */
const char *name_of_function(struct names *names, struct object function);

/* It moves when another is made. */
struct shape *shape_of(struct names *names, struct object object);

/* For a string or a symbol. */
uint32_t name_of_key(struct names *names, struct object key);

/* The variables of a context, and the index of the first among its items. */
struct labels variables_of(struct names *names, struct object context, uint32_t *first);

/* `kind` is JS_CLOSURE or JS_GENERATOR. */
uint32_t class_of_function(struct names *names, struct object function, enum js_kind kind);
uint32_t class_of_script(struct names *names, struct object script);
struct object script_of_shared(const struct v8_memory *memory, struct object shared);

/* Call it for each script, once all the names are known. */
void read_script(struct names *names, struct object script);

void names_free(struct names *names);

#endif
