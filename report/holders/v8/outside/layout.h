/* Where one build of V8 keeps what we read. Offsets are bytes from the start of an object, where
 * its map is. The classes are V8's, and are declared in its src/objects/ and src/heap/.
 *
 * Node.js exports v8dbg_ constants for debuggers, which give the instance types and many offsets.
 * The rest is in a table of the versions that the tests run on. To add a version, add its row and
 * run tests/slow/node_holders. */
#ifndef HOLDERS_V8_LAYOUT_H
#define HOLDERS_V8_LAYOUT_H

#include "report/holders/names/modules.h"

/* The same in every version of the table. */
enum {
    WORD_SIZE = 8,

    MAP_INSTANCE_WORDS = 8, /* a byte; 0 if the size varies */
    MAP_FIRST_PROPERTY_WORD = 9,
    MAP_INSTANCE_TYPE = 12,
    MAP_BITS = 14,
    MAP_BITS_2 = 15,
    MAP_BITS_3 = 16,
    MAP_PROTOTYPE = 24,
    MAP_CONSTRUCTOR = 32, /* or the map that it grew from, or its realm */
    MAP_DESCRIPTORS = 40,

    OBJECT_PROPERTIES = 8,
    OBJECT_FIRST_FIELD = 24, /* a collection's table, a WeakRef's target, a generator's function */

    ARRAY_LENGTH = 8,
    ARRAY_ITEMS = 16,

    /* In the items of a hash table. */
    TABLE_COUNT = 0,
    TABLE_CAPACITY = 2,
    TABLE_PREFIX = 3,

    STRING_LENGTH = 12,
    STRING_FIRST = 16, /* its characters, a string that has them, or their owner in C++ */
    STRING_SECOND = 24,
    SYMBOL_DESCRIPTION = 16,

    /* In the items of a context. */
    CONTEXT_SCOPE = 0,
    CONTEXT_OUTER = 1,
    CONTEXT_EXTENSION = 2,

    SCOPE_LOCAL_COUNT = 24,
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_COLUMN_OFFSET = 32,
    DEBUG_INFO_SCRIPT = 24,
    UNCOMPILED_NAME = 8,
    UNCOMPILED_START = 16,
    UNCOMPILED_END = 20,
    PROPERTY_CELL_NAME = 8,
    PROPERTY_CELL_VALUE = 24,
    CELL_VALUE = 8,
    MODULE_EXPORTS = 8,
    WEAK_CELL_TARGET = 16,
    WEAK_CELL_TOKEN = 24,
};

/* What an instance type is to us. */
enum v8_type {
    V8_OTHER,
    V8_STRING,
    V8_SYMBOL,
    V8_BIGINT,
    V8_NUMBER,
    V8_MAP,
    V8_DESCRIPTORS,
    V8_BYTES,
    V8_DOUBLES,
    V8_PROPERTIES,
    V8_LIST, /* an array with a count after its capacity */
    V8_CELL,
    V8_PROPERTY_CELL,
    V8_WEAK_CELL,
    V8_CONTEXT,
    V8_MODULE,
    V8_REACTION,
    V8_SCRIPT,
    V8_SHARED,
    V8_SCOPE,
    V8_UNCOMPILED,
    V8_BYTECODE,
    V8_CODE,
    V8_OBJECT, /* and all from here on are JavaScript's objects */
    V8_PROXY,
    V8_GLOBAL,
    V8_FUNCTION,
    V8_BOUND_FUNCTION,
    V8_GENERATOR,
    V8_ARRAY_BUFFER,
    V8_WEAK_COLLECTION,
    V8_WEAK_REF,
};

/* Which words describe a chunk of the heap. They are at its start, or where its second points. */
struct chunk_layout {
    bool is_apart;
    uint8_t size, heap, area_start, area_end;
};

enum { INSTANCE_TYPE_LIMIT = 4096 };

struct layout {
    struct chunk_layout chunk;
    bool scope_starts_with_positions;

    int function_shared, function_context, shared_name, shared_script;
    int buffer_store, buffer_length;
    int block_context_type;
    int bytecode_start, descriptors_start, dictionary_prefix, scope_first_name;
    int own_descriptors_mask, own_descriptors_shift, dictionary_map_shift;
    int field_index_mask, field_index_shift, in_descriptor_mask;
    uint8_t types[INSTANCE_TYPE_LIMIT];
};

/* Opens it. Returns NULL if there is none. */
struct loaded *find_v8_module(struct modules *modules);

/* Fails for a version or a build that we do not know. */
bool layout_learn(struct layout *layout, const struct loaded *module, const char *target_name,
                  struct error *error);

#endif
