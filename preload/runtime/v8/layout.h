/* Where V8 keeps the fields that we read. Offsets are bytes from the start of an object.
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
    FRAME_CONTEXT = -8, /* from the frame pointer; a frame that is not JavaScript's has a number */
    FRAME_FUNCTION = -16,
    FRAME_ARGUMENTS = 16,
    OBJECT_MAP = 0,
    MAP_INSTANCE_WORDS = 8,
    MAP_INSTANCE_TYPE = 12,
    FREE_SPACE_SIZE = 8,
    ARRAY_LENGTH = 8,
    ARRAY_ITEMS = 16,
    STRING_LENGTH = 12,
    STRING_CHARACTERS = 16,
    STRING_FIRST = 16, /* of a concatenation; or the string that a slice or a thin one stands for */
    STRING_SECOND = 24, /* of a concatenation; or a slice's offset, or external characters */
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_COLUMN_OFFSET = 32,
    SCRIPT_ID = 64,
    DEBUG_INFO_SCRIPT = 24,
    SCOPE_LOCAL_COUNT = 24,
    SCOPE_VARIABLE_PART = 32,
    STREAM_CODE = 8,
    WRAPPER_SHARED = 8,
};

struct offsets {
    unsigned major, minor; /* V8's */
    const char *release;   /* Node's */
    int function_shared;
    int shared_scope, shared_script;
    bool scope_starts_with_positions;
    bool code_holds_instructions; /* else an instruction stream does, and points at the code */
    int code_start;               /* the instructions, or else a pointer to them */
    int code_deoptimization, code_positions;
    int literals_index, outer_function_index, inlinings_index; /* in the deoptimization data */
    bool positions_have_flags;
    bool exits_name_inlinings; /* as deopt_exits.c reads them */
    bool free_space_is_in_words;
};

struct instance_types {
    int shared, scope, script, instructions, array, double_array;
};

extern HIDDEN struct offsets offsets;
extern HIDDEN struct instance_types types;

/* Sets both. Returns false for a version or a build that we do not know. */
bool layout_learn(const struct link_map *image, const char *version);

#endif
