/* Reads V8's objects without calling V8, which could allocate or take a lock. It is for the
 * isolate's own thread, outside a collection.
 *
 * Nothing here faults, whatever it is given: a page is probed before it is read, and what cannot be
 * read is 0, so a chain of reads needs one check at its end. A wrong offset costs only a name. */
#ifndef PRELOAD_V8_OBJECTS_H
#define PRELOAD_V8_OBJECTS_H

#include "format/codec.h"
#include "preload/runtime/v8/layout.h"

#include <stddef.h>
#include <stdint.h>

/* An object's address plus 1, or a small integer in the upper half. */
typedef uintptr_t tagged;

enum { OBJECT_TAG = 1, WEAK_TAG = 2, NO_TYPE = -1, PROBED_SIZE = 4096 };

/* The pages that are known to be readable. Zero it at each collection, which may unmap some. */
struct reader {
    uintptr_t pages[512];
};

static inline bool is_object(tagged value)
{
    return (value & (WORD_SIZE - 1)) == OBJECT_TAG;
}

static inline int32_t integer_of(tagged value)
{
    return (int32_t)(value >> 32);
}

bool is_readable(struct reader *reader, uintptr_t address, size_t size);

/* V8's chunks are aligned alike, so the low bits alone would collide. */
static inline uintptr_t *place_of_page(struct reader *reader, uintptr_t page)
{
    return &reader->pages[(page ^ page >> 6 ^ page >> 12) % COUNT_OF(reader->pages)];
}

/* Spares the probe of an address that V8 itself has given. */
static inline void reader_trust(struct reader *reader, uintptr_t address)
{
    *place_of_page(reader, address / PROBED_SIZE) = address / PROBED_SIZE;
}

static inline uintptr_t read_word(struct reader *reader, uintptr_t address)
{
    uintptr_t page = address / PROBED_SIZE;
    bool is_known = page != 0 && *place_of_page(reader, page) == page;
    bool is_good =
        address % WORD_SIZE == 0 && (likely(is_known) || is_readable(reader, address, WORD_SIZE));
    return is_good ? *(const uintptr_t *)address : 0;
}

tagged read_field(struct reader *reader, tagged object, size_t offset);

/* For the narrow fields that share a word. */
uint32_t read_half(struct reader *reader, tagged object, size_t offset);

/* Of any kind of array. */
size_t length_of(struct reader *reader, tagged array);

/* 0 past the end. A weak reference is given as a plain one. */
tagged read_item(struct reader *reader, tagged array, size_t index);

/* The instance type, or NO_TYPE. */
int type_of(struct reader *reader, tagged value);

struct bytes {
    const uint8_t *start;
    size_t size;
};

/* The contents of a byte array; or none. */
struct bytes read_bytes(struct reader *reader, tagged array);

/* 0 for anything but a string. */
size_t string_length(struct reader *reader, tagged string);

/* Some characters that lie together in memory. */
struct run {
    const void *start;
    size_t length; /* 0 at the end of the string, or if it cannot be read */
    bool is_wide;
};

/* Up to `limit` of a string's characters, from the one at `index`. */
struct run string_run(struct reader *reader, tagged string, size_t index, size_t limit);

static inline unsigned run_at(struct run run, size_t index)
{
    return run.is_wide ? ((const uint16_t *)run.start)[index] : ((const uint8_t *)run.start)[index];
}

/* Writes as much as fits, in UTF-8 with a terminator. Anything but a string gives "". */
struct span string_copy_part(struct reader *reader, tagged string, size_t start, size_t end,
                             char *buffer, size_t size);

static inline void string_copy(struct reader *reader, tagged string, char *buffer, size_t size)
{
    string_copy_part(reader, string, 0, size, buffer, size);
}

#endif
