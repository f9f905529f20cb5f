#include "preload/runtime/v8/objects.h"

#include "format/utf8.h"
#include "preload/base/sys.h"

#include <string.h>

enum { ADDRESS_BITS = 48, NESTING_LIMIT = 64 };

/* The bits of a string's instance type. */
enum {
    FORM_MASK = 7,
    FORM_SEQUENTIAL = 0,
    FORM_CONCATENATED = 1,
    FORM_EXTERNAL = 2,
    FORM_SLICED = 3,
    FORM_THIN = 5,
    IS_NARROW = 8,
    IS_UNCACHED = 16, /* only a virtual call would give its characters */
};

bool is_readable(struct reader *reader, uintptr_t address, size_t size)
{
    if (address < PROBED_SIZE || (address | size) >> ADDRESS_BITS)
        return false;
    for (uintptr_t page = address / PROBED_SIZE; page * PROBED_SIZE < address + size; page++) {
        if (*place_of_page(reader, page) != page && !sys_is_readable(page * PROBED_SIZE))
            return false;
        *place_of_page(reader, page) = page;
    }
    return true;
}

tagged read_field(struct reader *reader, tagged object, size_t offset)
{
    return is_object(object) ? read_word(reader, object - OBJECT_TAG + offset) : 0;
}

uint32_t read_half(struct reader *reader, tagged object, size_t offset)
{
    return read_field(reader, object, offset - offset % WORD_SIZE) >> offset % WORD_SIZE * 8;
}

size_t length_of(struct reader *reader, tagged array)
{
    return (uint32_t)integer_of(read_field(reader, array, ARRAY_LENGTH));
}

tagged read_item(struct reader *reader, tagged array, size_t index)
{
    if (index >= length_of(reader, array))
        return 0;
    return read_field(reader, array, ARRAY_ITEMS + index * WORD_SIZE) & ~(tagged)WEAK_TAG;
}

int type_of(struct reader *reader, tagged value)
{
    tagged map = read_field(reader, value, OBJECT_MAP);
    tagged map_of_maps = read_field(reader, map, OBJECT_MAP);
    if (!is_object(map_of_maps) || read_field(reader, map_of_maps, OBJECT_MAP) != map_of_maps)
        return NO_TYPE;
    return (uint16_t)read_half(reader, map, MAP_INSTANCE_TYPE);
}

struct bytes read_bytes(struct reader *reader, tagged array)
{
    uintptr_t start = array - OBJECT_TAG + ARRAY_ITEMS;
    size_t size = length_of(reader, array);
    return (struct bytes){(const uint8_t *)start, is_readable(reader, start, size) ? size : 0};
}

size_t string_length(struct reader *reader, tagged string)
{
    int type = type_of(reader, string);
    return type != NO_TYPE && type < FIRST_NONSTRING_TYPE ? read_half(reader, string, STRING_LENGTH)
                                                          : 0;
}

static struct run flat_run(struct reader *reader, tagged string, size_t index, size_t length)
{
    int type = type_of(reader, string);
    uintptr_t start = string - OBJECT_TAG + STRING_CHARACTERS;
    if ((type & FORM_MASK) == FORM_EXTERNAL)
        start = type & IS_UNCACHED ? 0 : read_field(reader, string, STRING_SECOND);
    size_t width = type & IS_NARROW ? 1 : 2;
    if (!start || !is_readable(reader, start + index * width, length * width))
        return (struct run){0};
    return (struct run){(const void *)(start + index * width), length, width == 2};
}

struct run string_run(struct reader *reader, tagged string, size_t index, size_t limit)
{
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        size_t length = string_length(reader, string);
        if (index >= length)
            break;
        limit = LESSER(limit, length - index);
        int form = type_of(reader, string) & FORM_MASK;
        if (form == FORM_SEQUENTIAL || form == FORM_EXTERNAL)
            return flat_run(reader, string, index, limit);
        tagged first = read_field(reader, string, STRING_FIRST);
        tagged second = form == FORM_THIN ? 0 : read_field(reader, string, STRING_SECOND);
        string = first;
        if (form == FORM_SLICED) {
            index += integer_of(second);
        } else if (form == FORM_CONCATENATED && index >= string_length(reader, first)) {
            index -= string_length(reader, first);
            string = second;
        }
    }
    return (struct run){0};
}

/* Steps past one character, which may be a pair of surrogates. */
static unsigned take_character(struct run run, size_t *index)
{
    enum { REPLACEMENT = 0xfffd };
    unsigned unit = run_at(run, (*index)++);
    if (!is_surrogate(unit))
        return unit;
    unsigned character = *index < run.length ? join_surrogates(unit, run_at(run, *index)) : 0;
    *index += character != 0;
    return character ? character : REPLACEMENT;
}

struct span string_copy_part(struct reader *reader, tagged string, size_t start, size_t end,
                             char *buffer, size_t size)
{
    char *out = buffer, *full = buffer + size - LONGEST_CHARACTER;
    for (struct run run;
         out < full && start < end && (run = string_run(reader, string, start, end - start)).length;
         start += run.length) {
        for (size_t i = 0; i < run.length && out < full;)
            out += put_utf8(out, take_character(run, &i));
    }
    *out = '\0';
    return (struct span){buffer, out - buffer};
}
