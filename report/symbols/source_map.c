#include "report/symbols/source_map.h"

#include "format/source_map.h"
#include "report/base/text.h"

#include <jansson.h>

struct offset {
    uint32_t line, column;
};

typedef ARRAY(const char *) string_list;

static string_list intern_all(struct source_map *map, const json_t *array, const char *root)
{
    string_list list = {0};
    const char *slash = !root[0] || ends_with(root, "/") ? "" : "/";
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        char *whole = text ? xasprintf("%s%s%s", root, slash, text) : NULL;
        array_push(&list, whole ? strings_add(&map->strings, whole) : NULL);
        free(whole);
    }
    return list;
}

static const char *item_or_null(const string_list *list, int64_t index)
{
    return (size_t)index < list->count ? list->items[index] : NULL;
}

static bool add_segments(struct source_map *map, const char *text, struct offset offset,
                         const string_list *sources, const string_list *names)
{
    uint32_t fields[SEGMENT_FIELDS] = {0};
    while (*text) {
        if (*text == ';')
            offset = (struct offset){offset.line + 1, fields[SEGMENT_COLUMN] = 0};
        if (*text == ';' || *text == ',') {
            text++;
            continue;
        }
        size_t count = take_segment(&text, fields);
        if (count == 0)
            return false;
        array_push(
            &map->segments,
            (struct segment){
                offset.line, offset.column + fields[SEGMENT_COLUMN], fields[SEGMENT_ORIGINAL_LINE],
                fields[SEGMENT_ORIGINAL_COLUMN],
                count > SEGMENT_SOURCE ? item_or_null(sources, fields[SEGMENT_SOURCE]) : NULL,
                count > SEGMENT_NAME ? item_or_null(names, fields[SEGMENT_NAME]) : NULL});
    }
    return true;
}

static bool add_regular_map(struct source_map *map, const json_t *json, struct offset offset)
{
    const char *mappings = json_string_value(json_object_get(json, "mappings"));
    const char *root = json_string_value(json_object_get(json, "sourceRoot"));
    string_list sources = intern_all(map, json_object_get(json, "sources"), root ? root : "");
    string_list names = intern_all(map, json_object_get(json, "names"), "");
    bool is_good = mappings && add_segments(map, mappings, offset, &sources, &names);
    array_free(&sources);
    array_free(&names);
    return is_good;
}

/* An index map is a list of regular ones, each for a part of the file. */
static bool add_map(struct source_map *map, const json_t *json)
{
    const json_t *sections = json_object_get(json, "sections");
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        const json_t *start = json_object_get(section, "offset");
        struct offset offset = {json_integer_value(json_object_get(start, "line")),
                                json_integer_value(json_object_get(start, "column"))};
        if (!add_regular_map(map, json_object_get(section, "map"), offset))
            return false;
    }
    return json_is_array(sections) || add_regular_map(map, json, (struct offset){0});
}

static uint64_t position_of(const struct segment *segment)
{
    return (uint64_t)segment->line << 32 | segment->column;
}

static int compare_positions(const void *a, const void *b)
{
    return (position_of(a) > position_of(b)) - (position_of(a) < position_of(b));
}

bool source_map_parse(struct source_map *map, const char *text, const char *path,
                      struct error *error)
{
    /* A server may put this line first, so that the map cannot be run as a script. */
    if (starts_with(text, ")]}"))
        text += strcspn(text, "\n");
    json_error_t problem;
    json_t *json = json_loads(text, JSON_ALLOW_NUL, &problem);
    if (!json)
        return fail(error, "%s is not a source map: bad JSON on line %d", path, problem.line);
    bool is_good = add_map(map, json);
    json_decref(json);
    if (!is_good)
        return fail(error, "%s is not a source map: its \"mappings\" are missing or damaged", path);
    array_sort(&map->segments, compare_positions);
    return true;
}

const struct segment *source_map_find(const struct source_map *map, uint32_t line, uint32_t column)
{
    uint64_t wanted = position_of(&(struct segment){.line = line, .column = column});
    size_t low = 0, high = map->segments.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (position_of(&map->segments.items[middle]) <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && map->segments.items[low - 1].line == line ? &map->segments.items[low - 1]
                                                                : NULL;
}

void source_map_free(struct source_map *map)
{
    strings_free(&map->strings);
    array_free(&map->segments);
}
