/* What a map says of its objects: their class, and the names of their fields. */
#include "report/holders/v8/outside/names.h"

#include <sys/param.h>

enum {
    LONGEST_CHAIN = 1100, /* of maps that grew from each other, one property at a time */
    IS_MADE_BY_ITS_BASE = 1,
};

struct property {
    struct object key;
    uint32_t field; /* or NO_FIELD, and then the descriptor has the value */
    struct object value;
};

#define NO_FIELD UINT32_MAX

static uint32_t descriptor_count(const struct layout *layout, struct object map)
{
    return (object_half(map, MAP_BITS_3) & layout->own_descriptors_mask & 0xffffff) >>
           layout->own_descriptors_shift;
}

static struct property descriptor_at(const struct v8_memory *memory, struct object map,
                                     uint64_t index)
{
    const struct layout *layout = &memory->layout;
    struct object descriptors = object_field(memory, map, MAP_DESCRIPTORS);
    uint64_t at = layout->descriptors_start + 3 * index * WORD_SIZE;
    uint32_t details = small_integer(object_word(descriptors, at + WORD_SIZE));
    return (struct property){object_field(memory, descriptors, at),
                             details & layout->in_descriptor_mask
                                 ? NO_FIELD
                                 : (details & layout->field_index_mask) >>
                                       layout->field_index_shift,
                             object_field(memory, descriptors, at + 2ULL * WORD_SIZE)};
}

static bool is_dictionary_map(const struct layout *layout, struct object map)
{
    return object_half(map, MAP_BITS_3) >> layout->dictionary_map_shift & 1;
}

static uint32_t first_property_word(struct object map)
{
    return (uint8_t)object_half(map, MAP_FIRST_PROPERTY_WORD);
}

static uint32_t instance_words(struct object map)
{
    return (uint8_t)object_half(map, MAP_INSTANCE_WORDS);
}

static bool is_constructor_key(struct names *names, struct object key)
{
    return object_half(key, STRING_LENGTH) == strlen("constructor") &&
           property_label(name_of_key(names, key)) == js_property(names->heap, "constructor");
}

static struct object constructor_property(struct names *names, struct object object)
{
    const struct v8_memory *memory = names->memory;
    struct object map = object_field(memory, object, 0);
    struct object outside = object_field(memory, object, OBJECT_PROPERTIES);
    if (is_dictionary_map(&memory->layout, map)) {
        for (uint64_t i = TABLE_PREFIX + memory->layout.dictionary_prefix;
             i < array_length(outside); i += 3) {
            if (is_constructor_key(names, object_field(memory, outside, item_offset(i))))
                return object_field(memory, outside, item_offset(i + 1));
        }
        return (struct object){0};
    }
    for (uint32_t i = 0; i < descriptor_count(&memory->layout, map); i++) {
        struct property property = descriptor_at(memory, map, i);
        if (!is_constructor_key(names, property.key))
            continue;
        uint64_t word = (uint64_t)first_property_word(map) + property.field;
        return property.field == NO_FIELD ? property.value
               : word < instance_words(map)
                   ? object_field(memory, object, word * WORD_SIZE)
                   : object_field(memory, outside, item_offset(word - instance_words(map)));
    }
    return (struct object){0};
}

/* As V8 does it: the function that made the object, or else the one that its prototype names. */
static const char *class_name(struct names *names, struct object map)
{
    enum { DEEPEST_INHERITANCE = 16 };
    const struct v8_memory *memory = names->memory;
    struct object maker = map;
    for (int i = 0; i < LONGEST_CHAIN && type_of(memory, maker) == V8_MAP; i++)
        maker = object_field(memory, maker, MAP_CONSTRUCTOR);
    const char *name = name_of_function(names, maker);
    if (object_half(map, MAP_BITS_2) & IS_MADE_BY_ITS_BASE && name[0] &&
        strcmp(name, "Object") != 0)
        return name;
    for (int i = 0; i < DEEPEST_INHERITANCE; i++) {
        struct object prototype = object_field(memory, map, MAP_PROTOTYPE);
        if (type_of(memory, prototype) != V8_OBJECT)
            break;
        const char *inherited = name_of_function(names, constructor_property(names, prototype));
        if (inherited[0] && strcmp(inherited, "Object") != 0)
            return inherited;
        map = object_field(memory, prototype, 0);
    }
    return name[0] ? name : js_text(names->heap, "Object");
}

static struct js_class class_of_map(struct names *names, struct object map, struct object object)
{
    static const enum js_kind kinds[V8_OBJECT] = {
        [V8_MAP] = JS_SHAPE,       [V8_DESCRIPTORS] = JS_SHAPE,    [V8_CELL] = JS_CELL,
        [V8_CONTEXT] = JS_CONTEXT, [V8_MODULE] = JS_MODULE,        [V8_REACTION] = JS_REACTION,
        [V8_SCRIPT] = JS_SCRIPT,   [V8_SHARED] = JS_FUNCTION_CODE, [V8_SCOPE] = JS_CODE,
        [V8_UNCOMPILED] = JS_CODE, [V8_BYTECODE] = JS_CODE,        [V8_CODE] = JS_CODE};
    static const char *const values[V8_OBJECT] = {[V8_STRING] = "string",
                                                  [V8_SYMBOL] = "symbol",
                                                  [V8_BIGINT] = "bigint",
                                                  [V8_NUMBER] = "number"};
    enum v8_type type = type_of_map(names->memory, map);
    struct js_class class = {.thread = isolate_name(names, object), .kind = JS_OBJECT};
    if (type == V8_FUNCTION || type == V8_BOUND_FUNCTION) {
        class.kind = JS_CLOSURE;
    } else if (type >= V8_OBJECT) {
        class.name = type == V8_PROXY ? js_text(names->heap, "Proxy") : class_name(names, map);
    } else if (values[type]) {
        class.name = js_text(names->heap, "%s", values[type]);
        class.kind = JS_VALUE;
    } else {
        bool is_realm = type == V8_CONTEXT &&
                        object_field(names->memory, map, MAP_CONSTRUCTOR).value == object.value;
        class.kind = is_realm ? JS_REALM : kinds[type];
        if ((uint16_t)object_half(map, MAP_INSTANCE_TYPE) ==
            names->memory->layout.block_context_type)
            class.name = js_text(names->heap, "block");
    }
    return class;
}

static void label_fields(struct names *names, struct shape *shape, struct object map)
{
    uint32_t count = descriptor_count(&names->memory->layout, map), words = instance_words(map);
    shape->inside = new_labels(names, words);
    shape->outside = new_labels(names, MIN(count, LONGEST_CHAIN));
    for (uint32_t i = 0; i < shape->outside.count; i++) {
        struct property property = descriptor_at(names->memory, map, i);
        if (property.field == NO_FIELD)
            continue;
        uint32_t word = first_property_word(map) + property.field;
        uint32_t label = property_label(name_of_key(names, property.key));
        if (word < words)
            shape->inside.items[word] = label;
        else if (word - words < shape->outside.count)
            shape->outside.items[word - words] = label;
    }
}

struct shape *shape_of(struct names *names, struct object object)
{
    const struct v8_memory *memory = names->memory;
    struct object map = object_field(memory, object, 0);
    bool added;
    uint32_t index = pair_map_intern(&names->shape_index, map.value, object.chunk->isolate, &added);
    if (added) {
        struct shape shape = {.class = js_add_class(names->heap, class_of_map(names, map, object))};
        enum v8_type type = type_of_map(memory, map);
        if (type >= V8_OBJECT && type != V8_PROXY) {
            shape.is_dictionary = is_dictionary_map(&memory->layout, map);
            if (!shape.is_dictionary)
                label_fields(names, &shape, map);
        }
        array_push(&names->shapes, shape);
    }
    return &names->shapes.items[index];
}
