#include "report/holders/v8/outside/names.h"

#include "format/lowered.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/source.h"
#include "report/symbols/scripts.h"

#include <sys/param.h>

enum {
    LONGEST_NAME = 256,
    LONGEST_PATH = 4096,
    LARGEST_SOURCE = 64 << 20,
    LOCALS_IN_A_TABLE = 75, /* from this many on, one hash table has all of a scope's names */
};

static const char *text_of(struct names *names, struct object string)
{
    return js_text(names->heap, "%s", read_text(names->memory, string, LONGEST_NAME, &names->text));
}

const char *isolate_name(const struct names *names, struct object object)
{
    return object.value ? names->threads[object.chunk->isolate] : NULL;
}

uint32_t name_of_key(struct names *names, struct object key)
{
    bool added;
    uint32_t index = pair_map_intern(&names->key_index, key.value, 0, &added);
    if (added) {
        read_text(names->memory, key, LONGEST_NAME, &names->text);
        array_push(&names->keys, js_add_name(names->heap, names->text.items, names->text.count));
    }
    return names->keys.items[index];
}

struct labels new_labels(struct names *names, uint32_t count)
{
    return (struct labels){arena_allocate(&names->arena, (count + 1) * sizeof(uint32_t)), count};
}

/* In later versions a module's scope has the count of its imports and exports first. */
static uint64_t first_name_offset(const struct layout *layout, struct object scope)
{
    bool is_count = small_integer(object_word(scope, SCOPE_LOCAL_COUNT)) > 0 &&
                    !(object_word(scope, layout->scope_first_name) & OBJECT_TAG);
    return layout->scope_first_name + (is_count ? WORD_SIZE : 0);
}

struct function_facts {
    struct object name, inferred_name;
    uint32_t start, end;
};

/* A function that has run keeps its name and position in its scope, after a part of varying size:
 *
 *   map, flags, parameter count, local count, [start, end], local names, local modes,
 *   name, slot of the name, [inferred name], [start, end]
 */
static struct function_facts facts_of_scope(const struct v8_memory *memory, struct object scope)
{
    const struct layout *layout = &memory->layout;
    uint64_t locals = (uint32_t)small_integer(object_word(scope, SCOPE_LOCAL_COUNT));
    uint64_t name_at = first_name_offset(layout, scope) +
                       WORD_SIZE * ((locals < LOCALS_IN_A_TABLE ? locals : 1) + locals);
    uint64_t inferred_at = name_at + 2ULL * WORD_SIZE;
    struct function_facts facts = {object_field(memory, scope, name_at),
                                   .inferred_name = object_field(memory, scope, inferred_at)};
    uint64_t start_at = layout->scope_starts_with_positions ? SCOPE_LOCAL_COUNT + WORD_SIZE
                        : facts.inferred_name.value         ? inferred_at + WORD_SIZE
                                                            : inferred_at;
    facts.start = small_integer(object_word(scope, start_at));
    facts.end = small_integer(object_word(scope, start_at + WORD_SIZE));
    return facts;
}

static struct function_facts facts_of(const struct v8_memory *memory, struct object shared)
{
    struct object name = object_field(memory, shared, memory->layout.shared_name);
    if (type_of(memory, name) == V8_SCOPE)
        return facts_of_scope(memory, name);
    for (int at = WORD_SIZE; at < memory->layout.shared_name; at += WORD_SIZE) {
        struct object data = object_field(memory, shared, at);
        if (type_of(memory, data) == V8_UNCOMPILED)
            return (struct function_facts){name, object_field(memory, data, UNCOMPILED_NAME),
                                           object_half(data, UNCOMPILED_START),
                                           object_half(data, UNCOMPILED_END)};
    }
    return (struct function_facts){.name = name};
}

const char *name_of_function(struct names *names, struct object function)
{
    const struct v8_memory *memory = names->memory;
    if (type_of(memory, function) != V8_FUNCTION)
        return "";
    struct function_facts facts =
        facts_of(memory, object_field(memory, function, memory->layout.function_shared));
    const char *name = text_of(names, facts.name);
    return name[0] ? name : text_of(names, facts.inferred_name);
}

struct object script_of_shared(const struct v8_memory *memory, struct object shared)
{
    struct object script = object_field(memory, shared, memory->layout.shared_script);
    /* Before V8 12, a debugger or a coverage tool puts an object of its own in between. */
    if (type_of(memory, script) != V8_SCRIPT)
        script = object_field(memory, script, DEBUG_INFO_SCRIPT);
    return type_of(memory, script) == V8_SCRIPT ? script : (struct object){0};
}

static const char *file_of(struct names *names, struct object script)
{
    struct object name = object_field(names->memory, script, SCRIPT_NAME);
    return js_script_file(names->heap, read_text(names->memory, name, LONGEST_PATH, &names->text));
}

static const char *source_of(struct names *names, struct object script)
{
    return read_text(names->memory, object_field(names->memory, script, SCRIPT_SOURCE),
                     LARGEST_SOURCE, &names->text);
}

static const struct script_lines *lines_of(struct names *names, struct object script)
{
    bool added;
    uint32_t index = pair_map_intern(&names->script_index, script.value, 0, &added);
    if (added) {
        struct script_lines lines = {.file = file_of(names, script)};
        const char *source = lines.file ? source_of(names, script) : "";
        if (lines.file && lines.file[0] == '/')
            lines.map = script_open(names->sysroot, lines.file, source);
        uint32_t position = 0;
        for (const char *at = source; *at; at++) {
            position += (*at & 0xc0) != 0x80;
            if (*at == '\n')
                array_push(&lines.starts, position);
        }
        array_push(&names->scripts, lines);
    }
    return &names->scripts.items[index];
}

static uint32_t line_at(const struct script_lines *lines, uint32_t position)
{
    size_t low = 0, high = lines->starts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lines->starts.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low + 1;
}

/* Finds the name that a compiler has taken from the function, and where it began before that. */
static const char *undo_lowering(struct names *names, struct object script,
                                 struct function_facts *facts)
{
    struct object source = object_field(names->memory, script, SCRIPT_SOURCE);
    size_t size = MIN(facts->start, LOWERED_CONTEXT);
    char name[LOWERED_CONTEXT];
    char *before =
        xstrdup(read_text_from(names->memory, source, facts->start - size, size, &names->text));
    const char *after =
        read_text_from(names->memory, source, facts->end, LOWERED_CONTEXT, &names->text);
    facts->start -= lowered_function(span_of(before), span_of(after), name);
    free(before);
    return js_text(names->heap, "%s", name);
}

static struct js_class written_function(struct names *names, struct object shared)
{
    struct object script = script_of_shared(names->memory, shared);
    const struct script_lines *lines = lines_of(names, script);
    struct function_facts facts = facts_of(names->memory, shared);
    struct js_class class = {
        .name = text_of(names, facts.name), .script = lines->file, .file = lines->file};
    if (!class.file)
        return class;
    if (!class.name[0])
        class.name = undo_lowering(names, script, &facts);
    uint32_t line = line_at(lines, facts.start);
    int32_t line_offset = small_integer(object_word(script, SCRIPT_LINE_OFFSET));
    class.line = line + line_offset;

    /* A loader that wraps the code states the wrapper's size as an offset, which its map leaves
     * out. */
    uint32_t line_start = line > 1 ? lines->starts.items[line - 2]
                                   : labs(small_integer(object_word(script, SCRIPT_COLUMN_OFFSET)));
    struct script_place place = {class.name, class.file, line + MIN(line_offset, 0),
                                 facts.start - line_start + 1};
    if (lines->map && script_find_original(lines->map, &names->heap->holders->strings, &place))
        return (struct js_class){place.name, class.script, place.file, .line = place.line};
    return class;
}

uint32_t class_of_function(struct names *names, struct object function, enum js_kind kind)
{
    const struct v8_memory *memory = names->memory;
    struct object shared = object_field(memory, function, memory->layout.function_shared);
    bool added;
    uint32_t index = pair_map_intern(&names->function_index, shared.value, kind, &added);
    if (added) {
        struct js_class class = written_function(names, shared);
        class.thread = isolate_name(names, shared);
        class.kind = kind;
        array_push(&names->function_classes, js_add_class(names->heap, class));
    }
    return names->function_classes.items[index];
}

uint32_t class_of_script(struct names *names, struct object script)
{
    return js_add_class(names->heap, (struct js_class){.script = file_of(names, script),
                                                       .thread = isolate_name(names, script),
                                                       .kind = JS_SCRIPT});
}

void read_script(struct names *names, struct object script)
{
    const char *file = file_of(names, script);
    if (is_code(names->heap, file))
        read_source(names->heap, file, span_of(source_of(names, script)));
}

static struct labels read_variables(struct names *names, struct object scope)
{
    const struct v8_memory *memory = names->memory;
    uint32_t count = small_integer(object_word(scope, SCOPE_LOCAL_COUNT));
    if (type_of(memory, scope) != V8_SCOPE || count > scope.room / WORD_SIZE)
        return (struct labels){0};
    struct labels labels = new_labels(names, count);
    uint64_t first = first_name_offset(&memory->layout, scope);
    for (uint64_t i = 0; count < LOCALS_IN_A_TABLE && i < count; i++)
        labels.items[i] =
            variable_label(name_of_key(names, object_field(memory, scope, first + i * WORD_SIZE)));
    struct object table = object_field(memory, scope, first);
    for (uint64_t i = TABLE_PREFIX; count >= LOCALS_IN_A_TABLE && i + 1 < array_length(table);
         i += 2) {
        struct object key = object_field(memory, table, item_offset(i));
        uint32_t index = small_integer(object_word(table, item_offset(i + 1)));
        if (type_of(memory, key) == V8_STRING && index < count)
            labels.items[index] = variable_label(name_of_key(names, key));
    }
    return labels;
}

struct labels variables_of(struct names *names, struct object context, uint32_t *first)
{
    const struct v8_memory *memory = names->memory;
    struct object scope = object_field(memory, context, item_offset(CONTEXT_SCOPE));
    bool added;
    uint32_t index = pair_map_intern(&names->scope_index, scope.value, 0, &added);
    if (added)
        array_push(&names->scopes, read_variables(names, scope));
    struct labels labels = names->scopes.items[index];

    /* An extension may come before the variables, and the function itself after them. */
    uint32_t length = array_length(context), spare = length - CONTEXT_EXTENSION - labels.count;
    bool has_extension = spare > 0;
    if (spare == 1) {
        struct object last = object_field(memory, context, item_offset(length - 1));
        if (type_of(memory, last) == V8_CELL)
            last = object_field(memory, last, CELL_VALUE);
        struct object shared = object_field(memory, last, memory->layout.function_shared);
        has_extension =
            object_field(memory, shared, memory->layout.shared_name).value != scope.value;
    }
    *first = CONTEXT_EXTENSION + has_extension;
    return labels;
}

void names_free(struct names *names)
{
    pair_map_free(&names->shape_index);
    pair_map_free(&names->scope_index);
    pair_map_free(&names->function_index);
    pair_map_free(&names->script_index);
    pair_map_free(&names->key_index);
    array_each(script, &names->scripts) {
        array_free(&script->starts);
        if (script->map)
            script_close(script->map);
    }
    array_free(&names->shapes);
    array_free(&names->scopes);
    array_free(&names->function_classes);
    array_free(&names->scripts);
    array_free(&names->keys);
    arena_free(&names->arena);
    array_free(&names->text);
    free(names->threads);
}
