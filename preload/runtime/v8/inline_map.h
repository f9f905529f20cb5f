/* The source map in a script's last comment. A loader that compiles in memory, such as tsx, leaves
 * it nowhere else. It holds the original source too, so it is read where it lies, through its
 * base64, and only a function's file, line and name are taken from it. */
#ifndef PRELOAD_V8_INLINE_MAP_H
#define PRELOAD_V8_INLINE_MAP_H

#include "format/source_map.h"
#include "preload/base/table.h"
#include "preload/runtime/v8/objects.h"

/* Where the base64 starts in the URL, and where these values start in the JSON; 0 for none. */
struct map_index {
    uint32_t json, mappings, sources, source_root, names;
};

struct inline_map {
    struct reader *reader;
    tagged url;
    int32_t script_id;
    struct table *bookmarks; /* in the arrays of all scripts' maps; it starts empty */
    struct map_index index;
    struct run run; /* the part of the URL that was read last */
    size_t run_start;
};

/* The last segment that has been passed. All zeros is before the first. Everything is from 0. */
struct map_cursor {
    uint32_t passed; /* bytes of the mappings */
    uint32_t line, fields[SEGMENT_FIELDS];
    uint32_t name_line, name_column; /* of the last one that had a name */
    bool has_source, has_name;
};

/* Fills in `map->index`. Its `mappings` stays 0 if the URL holds no map. */
void inline_map_index(struct inline_map *map);

/* Passes the segments that start before this place in the generated code. */
void inline_map_advance(struct inline_map *map, struct map_cursor *cursor, int64_t line,
                        int64_t column);

/* The string at `value`, or an item of the array there. Anything else gives "". */
void inline_map_string(struct inline_map *map, uint32_t value, char *buffer, size_t size);
void inline_map_item(struct inline_map *map, uint32_t value, uint32_t item, char *buffer,
                     size_t size);

void bookmarks_clear(struct table *bookmarks);

#endif
