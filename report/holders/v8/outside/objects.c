#include "report/holders/v8/outside/objects.h"

#include "report/base/text.h"

#include <sys/param.h>

/* The bits of a string's instance type. */
enum {
    FORM_MASK = 7,
    FORM_SEQUENTIAL = 0,
    FORM_JOINED = 1,
    FORM_EXTERNAL = 2,
    FORM_SLICED = 3,
    IS_NARROW = 8,
    IS_UNCACHED = 16, /* only its owner in C++ knows where its characters are */
};

enum {
    PROPERTIES_LENGTH_MASK = 1023,
    DESCRIPTOR_SIZE_BYTES = 3 * WORD_SIZE,
    LARGEST_OPAQUE = 1 << 20
};

bool is_map(const struct v8_memory *memory, struct object object)
{
    struct object meta = object_field(memory, object, 0);
    return type_of_map(memory, meta) == V8_MAP && object_word(meta, 0) == meta.value;
}

static unsigned string_bits(const struct v8_memory *memory, struct object string)
{
    return object_half(object_field(memory, string, 0), MAP_INSTANCE_TYPE) & 0xff;
}

static uint64_t string_bytes(struct object string, unsigned bits)
{
    return (uint64_t)object_half(string, STRING_LENGTH) * (bits & IS_NARROW ? 1 : 2);
}

/* For V8's own objects, whose layouts change with every version. They have no strong pointer to a
 * map, so the next word that is one begins the next object. */
static uint64_t distance_to_next(const struct v8_memory *memory, struct object object)
{
    uint64_t size = WORD_SIZE;
    while (size < MIN(object.room, LARGEST_OPAQUE) &&
           !is_map(memory, object_in_place(memory, object_word(object, size))))
        size += WORD_SIZE;
    return size;
}

static struct extent varying_extent(const struct v8_memory *memory, struct object object,
                                    struct object map)
{
    uint64_t word = object_word(object, ARRAY_LENGTH), length = (uint32_t)small_integer(word);
    uint64_t size;
    switch (type_of_map(memory, map)) {
    case V8_STRING:
        size = string_bytes(object, object_half(map, MAP_INSTANCE_TYPE));
        return (struct extent){STRING_FIRST + size, 0};
    case V8_BIGINT:
        return (struct extent){item_offset((uint32_t)word >> 1), 0};
    case V8_BYTES:
        return (struct extent){ARRAY_ITEMS + length, 0};
    case V8_DOUBLES:
        return (struct extent){item_offset(length), 0};
    case V8_BYTECODE:
        size = memory->layout.bytecode_start;
        return (struct extent){size + length, size};
    case V8_PROPERTIES:
        size = item_offset(length & PROPERTIES_LENGTH_MASK);
        break;
    case V8_LIST:
        size = item_offset(length + 1);
        break;
    case V8_DESCRIPTORS:
        size = memory->layout.descriptors_start + (uint64_t)(uint16_t)word * DESCRIPTOR_SIZE_BYTES;
        break;
    case V8_SCOPE:
    case V8_CODE:
        size = distance_to_next(memory, object);
        break;
    default:
        size = (uint32_t)word == 0 && item_offset(length) <= object.room
                   ? item_offset(length)
                   : distance_to_next(memory, object);
    }
    return (struct extent){size, size};
}

struct extent object_extent(const struct v8_memory *memory, struct object object, struct object map)
{
    uint64_t size = (uint64_t)(uint8_t)object_half(map, MAP_INSTANCE_WORDS) * WORD_SIZE;
    struct extent extent = {size, type_of_map(memory, map) == V8_NUMBER ? 0 : size};
    if (size == 0)
        extent = varying_extent(memory, object, map);
    extent.size = MIN(roundup(extent.size, WORD_SIZE), object.room);
    extent.pointers = MIN(extent.pointers, extent.size);
    return extent;
}

/* The owner has their address, and then their count. */
static uint64_t external_characters(const struct v8_memory *memory, struct object string)
{
    enum { OWNER_WORDS = 6 };
    if (!(string_bits(memory, string) & IS_UNCACHED))
        return object_word(string, STRING_SECOND);
    uint64_t owner[OWNER_WORDS];
    if (!target_read(memory->modules->target, object_word(string, STRING_FIRST), owner,
                     sizeof owner))
        return 0;
    for (size_t i = 2; i < OWNER_WORDS; i++) {
        if (owner[i] == object_half(string, STRING_LENGTH))
            return owner[i - 1];
    }
    return 0;
}

uint64_t external_size(const struct v8_memory *memory, struct object string)
{
    unsigned bits = string_bits(memory, string);
    bool is_ours = (bits & FORM_MASK) == FORM_EXTERNAL &&
                   !module_at(memory->modules, external_characters(memory, string));
    return is_ours ? string_bytes(string, bits) : 0;
}

static void add_characters(struct text *text, const char *bytes, size_t count, bool is_narrow)
{
    array_reserve(text, text->count + 3 * count + UTF8_MAX_SIZE);
    for (size_t i = 0; i < count; i++) {
        uint16_t unit = (unsigned char)bytes[is_narrow ? i : 2 * i];
        if (!is_narrow)
            unit |= (unsigned char)bytes[2 * i + 1] << 8;
        if (unit > 0 && unit < 0x80) {
            text->items[text->count++] = (char)unit;
            continue;
        }
        bool is_good = unit > 0 && (unit < 0xd800 || unit >= 0xe000);
        text->count += utf8_put(text->items + text->count, is_good ? unit : REPLACEMENT_CHARACTER);
    }
}

/* A part of a string, in characters. */
struct piece {
    struct object string;
    uint64_t start, count;
};

static void add_flat(const struct v8_memory *memory, struct piece piece, struct text *text)
{
    unsigned bits = string_bits(memory, piece.string), width = bits & IS_NARROW ? 1 : 2;
    uint64_t offset = piece.start * width, size = piece.count * width;
    if ((bits & FORM_MASK) == FORM_SEQUENTIAL) {
        if (STRING_FIRST + offset + size <= piece.string.room)
            add_characters(text, piece.string.bytes + STRING_FIRST + offset, piece.count,
                           width == 1);
        return;
    }
    /* Node's own scripts are read from its file, so as not to page them into the process. */
    uint64_t address = external_characters(memory, piece.string) + offset;
    const struct loaded *module = module_at(memory->modules, address);
    size_t available = 0;
    const char *constant = module ? module_constants(module, address, &available) : NULL;
    if (constant && size <= available) {
        add_characters(text, constant, piece.count, width == 1);
    } else if (address < ADDRESS_LIMIT &&
               target_mapping(memory->modules->target, address + size - 1)) {
        char *bytes = xcalloc(size, 1);
        if (target_read(memory->modules->target, address, bytes, size))
            add_characters(text, bytes, piece.count, width == 1);
        free(bytes);
    }
}

const char *read_text_from(const struct v8_memory *memory, struct object string, size_t start,
                           size_t limit, struct text *text)
{
    ARRAY(struct piece) work = {0};
    if (type_of(memory, string) == V8_SYMBOL)
        string = object_field(memory, string, SYMBOL_DESCRIPTION);
    text->count = 0;
    size_t whole = object_half(string, STRING_LENGTH);
    array_push(&work, (struct piece){string, start, MIN(limit, whole - MIN(start, whole))});
    /* A damaged string may lead back to itself. */
    for (size_t steps = 4 * MIN(work.items->count, 1 << 16) + 4; work.count > 0 && steps > 0;
         steps--) {
        struct piece piece = work.items[--work.count];
        if (piece.count == 0 || type_of(memory, piece.string) != V8_STRING)
            continue;
        unsigned form = string_bits(memory, piece.string) & FORM_MASK;
        if (form == FORM_SEQUENTIAL || form == FORM_EXTERNAL) {
            add_flat(memory, piece, text);
            continue;
        }
        struct piece first = {object_field(memory, piece.string, STRING_FIRST), piece.start,
                              piece.count};
        if (form == FORM_SLICED)
            first.start += (uint32_t)small_integer(object_word(piece.string, STRING_SECOND));
        if (form == FORM_JOINED) {
            uint64_t length = object_half(first.string, STRING_LENGTH);
            first.count = piece.start < length ? MIN(piece.count, length - piece.start) : 0;
            array_push(&work, (struct piece){object_field(memory, piece.string, STRING_SECOND),
                                             piece.start - MIN(piece.start, length),
                                             piece.count - first.count});
        }
        array_push(&work, first);
    }
    array_free(&work);
    array_reserve(text, text->count + 1);
    text->items[text->count] = '\0';
    return text->items;
}
