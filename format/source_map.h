/* The "mappings" of a source map (ECMA-426). The library reads the maps that exist only inside the
 * process, and the command those in files. */
#ifndef FORMAT_SOURCE_MAP_H
#define FORMAT_SOURCE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum segment_field {
    SEGMENT_COLUMN,
    SEGMENT_SOURCE,
    SEGMENT_ORIGINAL_LINE,
    SEGMENT_ORIGINAL_COLUMN,
    SEGMENT_NAME,
    SEGMENT_FIELDS
};

/* The value of a base64 digit, or -1. */
static inline int base64_value(unsigned digit)
{
    return digit - 'A' < 26   ? (int)digit - 'A'
           : digit - 'a' < 26 ? (int)digit - 'a' + 26
           : digit - '0' < 10 ? (int)digit - '0' + 52
           : digit == '+'     ? 62
           : digit == '/'     ? 63
                              : -1;
}

/* Five bits a digit, lowest first; the lowest of all is the sign. */
static inline bool take_vlq(const char **text, int64_t *delta)
{
    enum { DIGIT_BITS = 5, CONTINUATION_BIT = 1 << DIGIT_BITS, BIT_LIMIT = 35 };
    int64_t value = 0;
    for (int shift = 0; shift < BIT_LIMIT; shift += DIGIT_BITS) {
        int digit = base64_value((uint8_t) * *text);
        if (digit < 0)
            return false;
        ++*text;
        value |= (int64_t)(digit % CONTINUATION_BIT) << shift;
        if (digit < CONTINUATION_BIT) {
            *delta = value % 2 ? -(value / 2) : value / 2;
            return true;
        }
    }
    return false;
}

/* Adds one segment's differences to `fields`, and returns how many it has; 0 if it is bad. */
static inline size_t take_segment(const char **text, uint32_t fields[SEGMENT_FIELDS])
{
    size_t count = 0;
    for (int64_t delta; **text && **text != ',' && **text != ';'; count++) {
        if (count == SEGMENT_FIELDS || !take_vlq(text, &delta) ||
            (uint64_t)(fields[count] + delta) > INT32_MAX)
            return 0;
        fields[count] += delta;
    }
    return count == 1 || count >= SEGMENT_NAME ? count : 0;
}

#endif
