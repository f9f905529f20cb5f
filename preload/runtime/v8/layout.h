/* Where V8 keeps the fields that we read. Offsets are bytes from the start of an object, where its
 * map is. The classes are V8's, and are declared in its src/objects/.
 *
 *   frame pointer  +16  arguments, if it called the runtime
 *                   -8  context
 *                  -16  JSFunction -> SharedFunctionInfo -+-> ScopeInfo: name, start, end
 *                                                         `-> Script: source, file's name
 *
 *   return address in InstructionStream -> Code -+-> positions: an inlining for each offset
 *                                                `-> DeoptimizationData -+-> inlinings
 *                                                                        `-> literals: functions
 *
 * The first path names a frame (functions.c), and the second what was inlined in it (inlining.c).
 *
 * Instance types differ between builds, so they come from the v8dbg_ constants that Node exports
 * for debuggers. Those constants leave out or misstate several offsets, so offsets come from a
 * table of the versions that the tests run on. To add a version, add its row and run
 * tests/slow/node. */
#ifndef PRELOAD_V8_LAYOUT_H
#define PRELOAD_V8_LAYOUT_H

#include "preload/base/compiler.h"

#include <link.h>
#include <stdbool.h>

/* The same in every version of the table. */
enum {
    WORD_SIZE = 8,

    /* From the frame pointer. A frame that is not JavaScript's has a number for a context. */
    FRAME_CONTEXT = -8,
    FRAME_FUNCTION = -16,
    FRAME_ARGUMENTS = 16, /* past the saved frame pointer and the return address; the last first */

    /* Map: its own map, four single bytes, then the type in two. */
    OBJECT_MAP = 0,
    MAP_INSTANCE_WORDS = 8,
    MAP_INSTANCE_TYPE = 12,
    MAP_BITS = 14,
    MAP_PROTOTYPE = 24,
    MAP_CONSTRUCTOR = 32, /* or the map that it grew from */
    MAP_DESCRIPTORS = 40,

    /* The lowest instance types are those of strings, and then of the other plain values. */
    FIRST_NONSTRING_TYPE = 128,
    SYMBOL_TYPE = 128,
    NUMBER_TYPE = 130,

    DESCRIPTOR_COUNT = 8,
    DESCRIPTORS_HEAD_WORDS = 3,
    DESCRIPTOR_WORDS = 3,
    OBJECT_PROPERTIES = 8,
    FUNCTION_INITIAL_MAP = 56,

    /* FreeSpace, and every kind of array: map, size or length, items. */
    FREE_SPACE_SIZE = 8,
    ARRAY_LENGTH = 8,
    ARRAY_ITEMS = 16,

    /* String: map, hash and length in four bytes each, then what its form needs.
     *
     *                   first           second
     *   sequential      characters ...
     *   concatenated    left string     right string
     *   sliced          whole string    offset
     *   thin            real string
     *   external        its owner       address of the characters
     */
    STRING_LENGTH = 12,
    STRING_CHARACTERS = 16,
    STRING_FIRST = 16,
    STRING_SECOND = 24,

    /* Script: map, source, name, line and column offsets, context data, type, line ends, id. */
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_COLUMN_OFFSET = 32,
    SCRIPT_ID = 64,

    /* DebugInfo: map, function, hints, script. */
    DEBUG_INFO_SCRIPT = 24,

    /* ScopeInfo, which functions.c draws. */
    SCOPE_LOCAL_COUNT = 24,
    SCOPE_VARIABLE_PART = 32,

    /* InstructionStream: map, code, relocation records. */
    STREAM_CODE = 8,
    STREAM_RELOCATIONS = 16,

    /* SharedFunctionInfoWrapper, through which later deoptimization data names its function. */
    WRAPPER_SHARED = 8,
};

struct offsets {
    unsigned major, minor; /* V8's */
    const char *release;   /* Node's */

    /* JSFunction: map, properties, elements, [code, since V8 12], shared. */
    int function_shared;

    /* SharedFunctionInfo: map, one word of data or two, name or scope, outer scope, script. */
    int shared_scope, shared_script;

    /* Script: the URL of its sourceMappingURL comment, which follows that of its sourceURL. */
    int script_map_url;

    /* In V8 10 a Code holds its instructions, and code_start is their offset. Later an
     * InstructionStream holds them, and code_start is the offset of their address in the Code. */
    int code_start;
    int code_deoptimization, code_positions;

    /* DeoptimizationData is an array, and these are indexes in it. */
    int literals_index, outer_function_index, inlinings_index;

    bool scope_starts_with_positions, code_holds_instructions;
    bool positions_have_flags;   /* two below each step in the table, and not one */
    bool exits_name_inlinings;   /* as deopt_exits.c reads them */
    bool free_space_is_in_words; /* and not in bytes */
};

struct instance_types {
    int shared, scope, script, instructions, array, double_array, properties, bytes, map;
    int first_context, last_context, first_object;
};

extern HIDDEN struct offsets offsets;
extern HIDDEN struct instance_types types;

/* Sets both. Returns false for a version or a build that we do not know. */
bool layout_learn(const struct link_map *image, const char *version);

#endif
