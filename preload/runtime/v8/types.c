#include "preload/runtime/v8/types.h"

#include "preload/runtime/v8/functions.h"

enum {
    IS_CALLABLE = 2,             /* in the map's first byte of bits */
    IS_MADE_BY_ITS_BASE = 1,     /* and in its second */
    PROPERTY_LENGTH_MASK = 1023, /* the object's hash lies above */
    LONGEST_GROWTH = 256,        /* of maps that grew from each other, one property at a time */
    SEARCHED_WORDS = 256,
};

static unsigned read_byte(struct reader *reader, tagged object, size_t offset)
{
    return (uint8_t)read_half(reader, object, offset);
}

static bool is_context(int type)
{
    return type >= types.first_context && type <= types.last_context;
}

/* The hash tables follow the plain array. */
static bool is_table(int type)
{
    enum { TABLE_TYPES = 12 };
    return type > types.array && type <= types.array + TABLE_TYPES && type != types.double_array &&
           type != types.bytes;
}

size_t size_of(struct reader *reader, tagged object)
{
    int type = type_of(reader, object);
    if (type == types.array || type == types.double_array || is_context(type))
        return ARRAY_ITEMS + length_of(reader, object) * WORD_SIZE;
    if (type == types.properties)
        return ARRAY_ITEMS + (length_of(reader, object) & PROPERTY_LENGTH_MASK) * WORD_SIZE;
    tagged map = read_field(reader, object, OBJECT_MAP);
    return type == NO_TYPE ? 0 : (size_t)read_byte(reader, map, MAP_INSTANCE_WORDS) * WORD_SIZE;
}

static tagged function_among(struct reader *reader, tagged holder, size_t words, tagged first_map)
{
    for (size_t i = 1; i < LESSER(words, SEARCHED_WORDS); i++) {
        tagged value = read_field(reader, holder, i * WORD_SIZE);
        if (read_field(reader, value, FUNCTION_INITIAL_MAP) == first_map &&
            type_of(reader, read_field(reader, value, offsets.function_shared)) == types.shared)
            return value;
    }
    return 0;
}

/* A map names the base class. The derived one is a property of the prototype, usually its first,
 * and is known by having the map from which this one grew. */
static tagged constructor_of(struct reader *reader, tagged map)
{
    tagged maker = read_field(reader, map, MAP_CONSTRUCTOR);
    for (int i = 0; i < LONGEST_GROWTH && type_of(reader, maker) == types.map; i++)
        maker = read_field(reader, map = maker, MAP_CONSTRUCTOR);
    if (read_byte(reader, map, MAP_BITS + 1) & IS_MADE_BY_ITS_BASE)
        return maker;
    tagged prototype = read_field(reader, map, MAP_PROTOTYPE);
    tagged properties = read_field(reader, prototype, OBJECT_PROPERTIES);
    tagged descriptors =
        read_field(reader, read_field(reader, prototype, OBJECT_MAP), MAP_DESCRIPTORS);
    size_t length = length_of(reader, properties) & PROPERTY_LENGTH_MASK;
    tagged derived = function_among(reader, properties, ARRAY_ITEMS / WORD_SIZE + length, map);
    if (!derived)
        derived = function_among(reader, prototype, size_of(reader, prototype) / WORD_SIZE, map);
    if (!derived)
        derived =
            function_among(reader, descriptors,
                           DESCRIPTORS_HEAD_WORDS +
                               DESCRIPTOR_WORDS * read_byte(reader, descriptors, DESCRIPTOR_COUNT),
                           map);
    return derived ? derived : maker;
}

const char *type_name(struct reader *reader, tagged object, char *name, size_t size)
{
    static const char *const values[] = {"symbol", "bigint", "number"};
    int type = type_of(reader, object);
    tagged map = read_field(reader, object, OBJECT_MAP);
    if (type == NO_TYPE)
        return JS_TYPE_INTERNAL;
    if (type <= NUMBER_TYPE)
        return type < FIRST_NONSTRING_TYPE ? "string" : values[type - SYMBOL_TYPE];
    if (type == types.array || type == types.double_array)
        return JS_TYPE_ELEMENTS;
    if (type < types.first_object)
        return is_context(type) ? JS_TYPE_CONTEXT
               : is_table(type) ? JS_TYPE_TABLE
                                : JS_TYPE_INTERNAL;
    if (read_byte(reader, map, MAP_BITS) & IS_CALLABLE)
        return "Function";
    tagged shared = read_field(reader, constructor_of(reader, map), offsets.function_shared);
    string_copy(reader, function_name(reader, shared), name, size);
    return name[0] ? name : "Object";
}
