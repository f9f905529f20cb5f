/* A function that has run keeps its name and position in its scope, after a part of varying size:
 *
 *   map, flags, parameter count, local count, [start, end], local names, local modes,
 *   name, slot of the name, [inferred name], [start, end]
 *
 * Start and end are in the first place or the second, by version. From LOCALS_IN_A_TABLE locals on,
 * one hash table stands for all of their names. */
#include "preload/runtime/v8/functions.h"

#include "format/javascript.h"
#include "preload/record/recorder.h"
#include "preload/runtime/v8/scripts.h"

enum { FUNCTION_LIMIT = 1 << 16, LOCALS_IN_A_TABLE = 75 };

static tagged script_of(struct reader *reader, tagged shared)
{
    tagged script = read_field(reader, shared, offsets.shared_script);
    /* Before V8 12, a debugger or a coverage tool puts an object of its own in between. */
    if (type_of(reader, script) != types.script)
        script = read_field(reader, script, DEBUG_INFO_SCRIPT);
    return type_of(reader, script) == types.script ? script : 0;
}

/* Sets the function's start and end, and returns its name. */
static tagged read_scope(struct reader *reader, tagged scope, struct function *function)
{
    size_t locals = (uint32_t)integer_of(read_field(reader, scope, SCOPE_LOCAL_COUNT));
    size_t words = (offsets.scope_starts_with_positions ? 2 : 0) +
                   (locals < LOCALS_IN_A_TABLE ? locals : 1) + locals;
    size_t name_at = SCOPE_VARIABLE_PART + words * WORD_SIZE, inferred_at = name_at + 2 * WORD_SIZE;
    tagged name = read_field(reader, scope, name_at);
    tagged inferred = read_field(reader, scope, inferred_at);

    size_t start_at = offsets.scope_starts_with_positions ? SCOPE_VARIABLE_PART
                      : is_object(inferred)               ? inferred_at + WORD_SIZE
                                                          : inferred_at;
    function->start = GREATER(integer_of(read_field(reader, scope, start_at)), 0);
    function->end = GREATER(integer_of(read_field(reader, scope, start_at + WORD_SIZE)), 0);
    return string_length(reader, name) > 0 ? name : inferred;
}

tagged function_name(struct reader *reader, tagged shared)
{
    tagged name = read_field(reader, shared, offsets.shared_scope);
    return type_of(reader, name) == types.scope ? read_scope(reader, name, &(struct function){0})
                                                : name;
}

static frame_t frame_named(struct reader *reader, struct functions *functions,
                           const struct function *function, const char *name)
{
    struct frame_name frame = {.function = name, .language = LANGUAGE_JS};
    if (function->script) {
        struct place place =
            script_place(reader, &functions->milestones, function->script, function->start);
        script_file(reader, function->script, functions->file, sizeof functions->file);
        frame = (struct frame_name){name, functions->file, place.line, place.column, LANGUAGE_JS};
    }
    return recorder_named_frame(&frame);
}

static void learn(struct reader *reader, struct functions *functions, tagged shared,
                  struct function *function)
{
    tagged name = read_field(reader, shared, offsets.shared_scope);
    if (type_of(reader, name) == types.scope)
        name = read_scope(reader, name, function);
    function->script = script_of(reader, shared);
    string_copy(reader, name, functions->name, sizeof functions->name);

    bool is_top_level = function->script && function->start == 0;
    function->has_name = functions->name[0] != '\0';
    const char *fallback = is_top_level ? JS_TOP_LEVEL : JS_ANONYMOUS;
    function->frame =
        frame_named(reader, functions, function, function->has_name ? functions->name : fallback);
}

bool function_describe(struct reader *reader, struct functions *functions, tagged shared,
                       struct function *function)
{
    struct function *known = table_find(&functions->by_address, sizeof *known, shared);
    if (unlikely(!known)) {
        if (type_of(reader, shared) != types.shared)
            return false;
        if (functions->by_address.count > FUNCTION_LIMIT)
            functions_moved(functions);
        if (!(known = table_insert(&functions->by_address, sizeof *known, shared, NULL)))
            return false;
        learn(reader, functions, shared, known);
    }
    *function = *known;
    return true;
}

frame_t function_as_callback(struct reader *reader, struct functions *functions,
                             const struct function *function)
{
    if (function->as_callback)
        return function->as_callback;
    frame_t frame = frame_named(reader, functions, function, JS_CALLBACK);
    struct function *known = table_find(&functions->by_address, sizeof *known, function->key);
    if (known)
        known->as_callback = frame;
    return frame;
}

void functions_moved(struct functions *functions)
{
    table_clear(&functions->by_address, sizeof(struct function));
}

void functions_clear(struct functions *functions)
{
    functions_moved(functions);
    milestones_clear(&functions->milestones);
}
