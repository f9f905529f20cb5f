/* V8's objects in a copy of its heap. Any word may be given as a value: what is no object reads as
 * one with no fields, and a field outside the copy reads as 0. */
#ifndef HOLDERS_V8_OBJECTS_H
#define HOLDERS_V8_OBJECTS_H

#include "report/holders/v8/outside/copy.h"

/* A strong pointer ends in the bits 01, a weak one in 11, and a small integer in 32 zeros. */
typedef uint64_t tagged;
enum { OBJECT_TAG = 1, TAG_MASK = WORD_SIZE - 1 };

struct v8_memory {
    struct layout layout;
    struct heap_copy copy;
    struct modules *modules;
};

struct object {
    tagged value; /* 0 for none */
    const struct chunk *chunk;
    const char *bytes;
    uint64_t room; /* from its start to the end of its chunk */
};

static inline int32_t small_integer(tagged value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t object_word(struct object object, uint64_t offset)
{
    uint64_t word = 0;
    if (object.bytes && offset < object.room && object.room - offset >= sizeof word)
        memcpy(&word, object.bytes + offset, sizeof word);
    return word;
}

/* For the narrow fields that share a word. */
static inline uint32_t object_half(struct object object, uint64_t offset)
{
    return object_word(object, offset & ~(uint64_t)TAG_MASK) >> offset % WORD_SIZE * 8;
}

static inline struct object object_in_place(const struct v8_memory *memory, tagged value)
{
    uint64_t address = value - OBJECT_TAG;
    const struct chunk *chunk = address & TAG_MASK ? NULL : chunk_at(&memory->copy, address);
    if (!chunk || !range_has(chunk->area, address))
        return (struct object){0};
    return (struct object){value, chunk, chunk->bytes + (address - chunk->address),
                           chunk->area.end - address};
}

/* In the middle of a collection, an object that has moved has its new address in place of its map.
 */
static inline struct object object_of(const struct v8_memory *memory, tagged value)
{
    struct object object = object_in_place(memory, value);
    uint64_t map = object_word(object, 0);
    return !object.value || map & OBJECT_TAG ? object : object_in_place(memory, map + OBJECT_TAG);
}

static inline struct object object_field(const struct v8_memory *memory, struct object object,
                                         uint64_t offset)
{
    return object_of(memory, object_word(object, offset));
}

static inline uint32_t array_length(struct object array)
{
    uint32_t length = small_integer(object_word(array, ARRAY_LENGTH));
    return length <= array.room / WORD_SIZE ? length : 0;
}

static inline uint64_t item_offset(uint64_t index)
{
    return ARRAY_ITEMS + index * WORD_SIZE;
}

static inline enum v8_type type_of_map(const struct v8_memory *memory, struct object map)
{
    enum { IS_CALLABLE = 2 };
    uint16_t number = object_half(map, MAP_INSTANCE_TYPE);
    enum v8_type type =
        map.value && number < INSTANCE_TYPE_LIMIT ? memory->layout.types[number] : V8_OTHER;
    return type == V8_FUNCTION && !(object_half(map, MAP_BITS) & IS_CALLABLE) ? V8_OBJECT : type;
}

static inline enum v8_type type_of(const struct v8_memory *memory, struct object object)
{
    return type_of_map(memory, object_field(memory, object, 0));
}

bool is_map(const struct v8_memory *memory, struct object object);

struct extent {
    uint64_t size;
    uint64_t pointers; /* the bytes at its start that may hold some */
};

struct extent object_extent(const struct v8_memory *memory, struct object object,
                            struct object map);

/* The bytes of a string that are outside the heap, and not in a file. */
uint64_t external_size(const struct v8_memory *memory, struct object string);

/* An ARRAY with a name. */
struct text {
    char *items;
    size_t count, capacity;
};

/* A string or a symbol's description as UTF-8, cut to `limit` characters and followed by a zero.
 * Each UTF-16 unit is one character, so that a script's positions can be counted. */
const char *read_text_from(const struct v8_memory *memory, struct object string, size_t start,
                           size_t limit, struct text *text);

static inline const char *read_text(const struct v8_memory *memory, struct object string,
                                    size_t limit, struct text *text)
{
    return read_text_from(memory, string, 0, limit, text);
}

#endif
