/* The string table. Equal strings come back as the same pointer, which lives as long as the table.
 * All zeros is an empty one. */
#ifndef BASE_STRINGS_H
#define BASE_STRINGS_H

#include "report/base/map.h"

struct strings {
    struct map map;
};

static inline const char *strings_add_sized(struct strings *strings, const char *text, size_t size)
{
    uint32_t index = map_intern(&strings->map, text, size, NULL);
    return strings->map.keys.items[index].bytes;
}

/* NULL counts as "". */
static inline const char *strings_add(struct strings *strings, const char *text)
{
    return strings_add_sized(strings, text, text ? strlen(text) : 0);
}

const char *strings_format(struct strings *strings, const char *format, ...)
    __attribute__((returns_nonnull, format(printf, 2, 3)));

static inline void strings_free(struct strings *strings)
{
    map_free(&strings->map);
}

#endif
