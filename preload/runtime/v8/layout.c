#include "preload/runtime/v8/layout.h"

#include "format/text.h"
#include "preload/host/image.h"

struct offsets offsets;
struct instance_types types;

#define IN_SHARED(scope, script) .shared_scope = (scope), .shared_script = (script)
#define IN_CODE(start, deoptimization, positions) \
    .code_start = (start), .code_deoptimization = (deoptimization), .code_positions = (positions)
#define INDEXES(literals, outer_function, inlinings)                        \
    .literals_index = (literals), .outer_function_index = (outer_function), \
    .inlinings_index = (inlinings)

static const struct offsets known[] = {
    {10, 2, "18", .function_shared = 24, IN_SHARED(16, 32), IN_CODE(0, 16, 24), INDEXES(2, 6, 7),
     .script_map_url = 112, .code_holds_instructions = true},
    {11, 3, "20", .function_shared = 24, IN_SHARED(16, 32), IN_CODE(40, 16, 24), INDEXES(2, 6, 7),
     .script_map_url = 120},
    {12, 4, "22", .function_shared = 32, IN_SHARED(16, 32), IN_CODE(40, 8, 16), INDEXES(2, 6, 7),
     .script_map_url = 120},
    {13, 6, "24", .function_shared = 32, IN_SHARED(24, 40), IN_CODE(40, 8, 16), INDEXES(3, 7, 8),
     .script_map_url = 120, .scope_starts_with_positions = true, .exits_name_inlinings = true},
    {14, 6, "26", .function_shared = 32, IN_SHARED(24, 40), IN_CODE(40, 8, 16), INDEXES(3, 7, 8),
     .script_map_url = 120, .scope_starts_with_positions = true, .positions_have_flags = true,
     .free_space_is_in_words = true},
};

static bool read_constant(const struct link_map *image, const char *name, int *value)
{
    const int *constant = image_address_of(image, name);
    if (constant)
        *value = *constant;
    return constant != NULL;
}

static bool constant_is(const struct link_map *image, const char *name, int expected)
{
    int value;
    return read_constant(image, name, &value) && value == expected;
}

static bool learn_types(const struct link_map *image)
{
    const char *instructions = offsets.code_holds_instructions
                                   ? "v8dbg_type_Code__CODE_TYPE"
                                   : "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE";
    return read_constant(image, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
                         &types.shared) &&
           read_constant(image, "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", &types.scope) &&
           read_constant(image, "v8dbg_type_Script__SCRIPT_TYPE", &types.script) &&
           read_constant(image, instructions, &types.instructions) &&
           read_constant(image, "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", &types.array) &&
           read_constant(image, "v8dbg_type_PropertyArray__PROPERTY_ARRAY_TYPE",
                         &types.properties) &&
           read_constant(image, "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", &types.bytes) &&
           read_constant(image, "v8dbg_type_Map__MAP_TYPE", &types.map) &&
           read_constant(image, "v8dbg_FirstContextType", &types.first_context) &&
           read_constant(image, "v8dbg_LastContextType", &types.last_context) &&
           read_constant(image, "v8dbg_type_JSProxy__JS_PROXY_TYPE", &types.first_object) &&
           read_constant(image, "v8dbg_type_FixedDoubleArray__FIXED_DOUBLE_ARRAY_TYPE",
                         &types.double_array);
}

static bool learn_offsets(const char *version)
{
    uint64_t major = scan_number(&version);
    version += *version == '.';
    uint64_t minor = scan_number(&version);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].major == major && known[i].minor == minor) {
            offsets = known[i];
            return true;
        }
    }
    return false;
}

/* The header before the instructions is padded to an alignment that depends on the processor. */
static bool learn_code_start(const struct link_map *image)
{
    return !offsets.code_holds_instructions ||
           read_constant(image, "v8dbg_class_Code__instruction_start__uintptr_t",
                         &offsets.code_start);
}

bool layout_learn(const struct link_map *image, const char *version)
{
    /* A build with compressed pointers, such as Electron's, has fields of half the size. */
    return learn_offsets(version) && constant_is(image, "v8dbg_TaggedSize", WORD_SIZE) &&
           constant_is(image, "v8dbg_class_JSFunction__shared__SharedFunctionInfo",
                       offsets.function_shared) &&
           learn_code_start(image) && learn_types(image);
}
