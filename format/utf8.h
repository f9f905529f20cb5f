/* V8 and the JVM both spell names in UTF-16's units. A recording's are in UTF-8. */
#ifndef FORMAT_UTF8_H
#define FORMAT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_CHARACTER = 4, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400 };

static inline bool is_surrogate(unsigned unit)
{
    return unit - HIGH_SURROGATE < 2 * SURROGATES;
}

/* The character that two units stand for, or 0 if they are not a pair of surrogates. */
static inline unsigned join_surrogates(unsigned first, unsigned second)
{
    unsigned high = first - HIGH_SURROGATE, low = second - LOW_SURROGATE;
    return high < SURROGATES && low < SURROGATES ? 0x10000 + high * SURROGATES + low : 0;
}

/* Returns the number of bytes written. */
static inline size_t put_utf8(char *out, unsigned character)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(leads[size] | character);
    return size;
}

#endif
