/* A function that has run keeps its name and position in its scope, after a part of varying size:
 *
 *   map, flags, parameter count, local count, [start, end], local names, local modes,
 *   name, slot of the name, [inferred name], [start, end]
 *
 * Start and end are in the first place or the second, by version. From LOCALS_IN_A_TABLE locals on,
 * one hash table stands for all of their names. */
#include "preload/runtime/v8/functions.h"

#include "format/javascript.h"
#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/record/recorder.h"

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

/* What is known of a function wherever it moves to. */
struct remembered {
    uint64_t key;
    struct naming naming;
};

static uint64_t lasting_key(struct reader *reader, const struct function *function,
                            const char *name)
{
    uint64_t hash = hash_add(0, read_field(reader, function->script, SCRIPT_ID));
    return hash_add_text(hash_add(hash, (uint64_t)function->start << 32 | function->end), name) | 1;
}

/* Past the limit on stacks, a name lasts only a while. */
static void remember(struct functions *functions, uint64_t key, struct naming naming)
{
    if (frame_address(naming.frame | naming.as_callback) > UINT32_MAX)
        return;
    if (functions->remembered.count > FUNCTION_LIMIT)
        table_clear(&functions->remembered, sizeof(struct remembered));
    struct remembered *entry = table_insert(&functions->remembered, sizeof *entry, key, NULL);
    if (entry)
        entry->naming = naming;
}

/* `functions->origin` has V8's name for it. */
static struct naming name_anew(struct reader *reader, struct functions *functions,
                               const struct function *function)
{
    struct origin *origin = &functions->origin;
    struct frame_name frame = {.function = origin->name, .language = LANGUAGE_JS};
    if (function->script) {
        script_origin(reader, &functions->scripts, function->script, function->start, function->end,
                      origin);
        frame = (struct frame_name){origin->name, origin->file, origin->line, origin->column,
                                    LANGUAGE_JS};
    }
    struct naming naming = {
        .has_name = origin->name[0],
        .has_file = frame.file && frame.file[0],
        .is_programs = frame.file && frame.file[0] && !after_prefix(frame.file, "node:"),
    };
    if (!naming.has_name && frame.file && origin->is_top_level) {
        frame.function = JS_TOP_LEVEL;
    } else if (!naming.has_name) {
        frame.function = JS_CALLBACK;
        naming.as_callback = frame.file ? recorder_named_frame(&frame) : 0;
        frame.function = JS_ANONYMOUS;
    }
    naming.frame = recorder_named_frame(&frame);
    return naming;
}

static void learn(struct reader *reader, struct functions *functions, tagged shared,
                  struct function *function)
{
    tagged name = read_field(reader, shared, offsets.shared_scope);
    if (type_of(reader, name) == types.scope)
        name = read_scope(reader, name, function);
    function->script = script_of(reader, shared);
    string_copy(reader, name, functions->origin.name, sizeof functions->origin.name);

    uint64_t key = lasting_key(reader, function, functions->origin.name);
    const struct remembered *known = table_find(&functions->remembered, sizeof *known, key);
    function->naming = known ? known->naming : name_anew(reader, functions, function);
    if (!known)
        remember(functions, key, function->naming);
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

void functions_moved(struct functions *functions)
{
    table_clear(&functions->by_address, sizeof(struct function));
}

void functions_clear(struct functions *functions)
{
    functions_moved(functions);
    table_clear(&functions->remembered, sizeof(struct remembered));
    scripts_clear(&functions->scripts);
}
