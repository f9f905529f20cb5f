/* Reads a .heapsnapshot in one pass. It is one JSON object:
 *
 *   snapshot   which fields the next lists have, and the names of their types
 *   nodes      type, name, id, self_size, edge_count, ...
 *   edges      type, name_or_index, to_node; those of the first node, then the second's
 *   locations  object_index, script_id, line, column; for closures and generators
 *   strings    every name, and the start of every string in the heap
 *
 * The strings come last, so the graph is built with their numbers, and snapshot.c gives those a
 * meaning afterwards. Only the strings that may be names in the code are kept. */
#ifndef HOLDERS_V8_SNAPSHOT_FILE_H
#define HOLDERS_V8_SNAPSHOT_FILE_H

#include "report/base/error.h"
#include "report/holders/graph/pairs.h"
#include "report/holders/v8/heap.h"

enum node_type {
    NODE_HIDDEN,
    NODE_ARRAY,
    NODE_STRING,
    NODE_OBJECT,
    NODE_CODE,
    NODE_CLOSURE,
    NODE_REGEXP,
    NODE_NUMBER,
    NODE_NATIVE,
    NODE_SYNTHETIC,
    NODE_JOINED_STRING,
    NODE_SLICED_STRING,
    NODE_SYMBOL,
    NODE_BIGINT,
    NODE_SHAPE,
    NODE_WEAK_ARRAY, /* our own: an array that had weak edges */
    NODE_TYPES,
};

enum edge_type {
    EDGE_HIDDEN,
    EDGE_CONTEXT,
    EDGE_PROPERTY,
    EDGE_INTERNAL,
    EDGE_ELEMENT,
    EDGE_SHORTCUT,
    EDGE_WEAK,
};

/* Until snapshot.c is done, an edge's label has its type below the number of its name. */
enum { EDGE_TYPE_BITS = 2, MOST_STRINGS = 1 << 29 };

struct function_place {
    uint32_t node, script, line;
};

struct snapshot_file {
    struct js_heap *heap; /* whose `node_classes` has the number of each node's name, for now */
    ARRAY(uint8_t) types; /* of each node */
    ARRAY(struct function_place) locations;
    ARRAY(uint64_t) wanted;      /* a bit for each string */
    ARRAY(uint32_t) kept_before; /* for each word of that */
    ARRAY(const char *) texts;   /* of the wanted strings */
    struct arena arena;
};

bool snapshot_file_read(struct snapshot_file *snapshot, const char *path, struct error *error);
void snapshot_file_free(struct snapshot_file *snapshot);

/* An index into `texts`, for a string that was wanted. */
static inline uint32_t text_index(const struct snapshot_file *snapshot, uint32_t string)
{
    uint64_t below = snapshot->wanted.items[string / 64] & ((1ULL << string % 64) - 1);
    return snapshot->kept_before.items[string / 64] + __builtin_popcountll(below);
}

/* "" for one that was not. */
const char *snapshot_text(const struct snapshot_file *snapshot, uint32_t string);

static inline const char *node_name(const struct snapshot_file *snapshot, uint32_t node)
{
    return snapshot_text(snapshot, snapshot->heap->node_classes.items[node]);
}

/* Fills in the heap's spelling, once the edges have their labels. */
void read_scripts(struct snapshot_file *snapshot);

/* Whether the first of two edges of a hash table leads to the name of an export. */
bool may_be_export(const struct snapshot_file *snapshot, const struct edge *name,
                   const struct edge *cell);

static inline bool has_code_name(enum node_type type)
{
    return type == NODE_HIDDEN || type == NODE_OBJECT || type == NODE_CODE ||
           type == NODE_CLOSURE || type == NODE_NATIVE || type == NODE_SYNTHETIC;
}

#endif
