/* A source map (ECMA-426): from places in generated JavaScript to those in the original sources. */
#ifndef SYMBOLS_SOURCE_MAP_H
#define SYMBOLS_SOURCE_MAP_H

#include "report/base/error.h"
#include "report/base/strings.h"

/* Lines and columns count from 0 here, and columns are in UTF-16 units. */
struct segment {
    uint32_t line, column;
    uint32_t original_line, original_column;
    const char *source; /* a URL, often a relative one; NULL if this code has no original */
    const char *name;   /* or NULL */
};

/* All zeros is an empty one. */
struct source_map {
    struct strings strings;
    ARRAY(struct segment) segments; /* in the order of the generated code */
};

/* `path` is for the error. Free the map even after a failure. */
bool source_map_parse(struct source_map *map, const char *text, const char *path,
                      struct error *error);

/* The last segment that starts on this line, at or before the column; or NULL. */
const struct segment *source_map_find(const struct source_map *map, uint32_t line, uint32_t column);

void source_map_free(struct source_map *map);

#endif
