#include "preload/runtime/v8/inline_map.h"

#include "format/javascript.h"
#include "format/text.h"
#include "preload/base/hash.h"

enum { LONGEST_HEADER = 64, LONGEST_KEY = 16, LONGEST_SEGMENT = 40 };
enum { ITEMS_PER_BOOKMARK = 32, BOOKMARK_LIMIT = 1 << 16 };

/* Where an item of a long array starts. */
struct bookmark {
    uint64_t key;
    uint32_t at;
};

static int digit_at(struct inline_map *map, size_t index)
{
    if (unlikely(index - map->run_start >= map->run.length)) {
        map->run = string_run(map->reader, map->url, map->run_start = index, PROBED_SIZE);
        if (map->run.length == 0)
            return -1;
    }
    return base64_value(run_at(map->run, index - map->run_start));
}

/* A byte of the JSON, or 0 past its end. Each lies in two digits. */
static char byte_at(struct inline_map *map, uint32_t at)
{
    size_t first = map->index.json + (size_t)at / 3 * 4 + at % 3;
    int high = digit_at(map, first), low = digit_at(map, first + 1);
    return (char)(high < 0 || low < 0 ? 0 : (high << 6 | low) >> (4 - at % 3 * 2));
}

static uint32_t past_blanks(struct inline_map *map, uint32_t at)
{
    while ((uint8_t)(byte_at(map, at) - 1) < ' ')
        at++;
    return at;
}

/* Where the next key, value or item of the same object or array starts, or 0. */
static uint32_t next_sibling(struct inline_map *map, uint32_t at)
{
    bool in_string = false;
    int depth = 0;
    for (char byte; depth >= 0 && (byte = byte_at(map, at++));) {
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            at += byte == '\\';
        else if (depth == 0 && (byte == ',' || byte == ':'))
            return past_blanks(map, at);
        else
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
    }
    return 0;
}

void inline_map_string(struct inline_map *map, uint32_t value, char *buffer, size_t size)
{
    const char *full = buffer + size - LONGEST_CHARACTER;
    bool is_string = value && byte_at(map, value) == '"';
    for (char byte; is_string && buffer < full && (byte = byte_at(map, ++value)) && byte != '"';) {
        if (byte == '\\' && (byte = byte_at(map, ++value)) == 'u') {
            char digits[4];
            for (size_t i = 0; i < sizeof digits; i++)
                digits[i] = byte_at(map, ++value);
            buffer += put_escaped_unit(buffer, digits, sizeof digits);
        } else {
            *buffer++ = byte;
        }
    }
    *buffer = '\0';
}

void bookmarks_clear(struct table *bookmarks)
{
    table_clear(bookmarks, sizeof(struct bookmark));
}

static uint64_t bookmark_key(const struct inline_map *map, uint32_t array, uint32_t item)
{
    return hash_add(hash_add(0, map->script_id), (uint64_t)array << 32 | item) | 1;
}

static uint32_t item_start(struct inline_map *map, uint32_t array, uint32_t item)
{
    if (map->bookmarks->count > BOOKMARK_LIMIT)
        bookmarks_clear(map->bookmarks);
    struct bookmark *mark = NULL;
    /* An item takes a byte at least, and a damaged map may ask for any. */
    uint32_t passed =
        item < string_length(map->reader, map->url) ? item - item % ITEMS_PER_BOOKMARK : 0;
    while (passed > 0 &&
           !(mark = table_find(map->bookmarks, sizeof *mark, bookmark_key(map, array, passed))))
        passed -= ITEMS_PER_BOOKMARK;
    uint32_t at = mark ? mark->at : past_blanks(map, array + 1);
    while (at && passed < item) {
        at = next_sibling(map, at);
        if (++passed % ITEMS_PER_BOOKMARK == 0 &&
            (mark = table_insert(map->bookmarks, sizeof *mark, bookmark_key(map, array, passed),
                                 NULL)))
            mark->at = at;
    }
    return at;
}

void inline_map_item(struct inline_map *map, uint32_t value, uint32_t item, char *buffer,
                     size_t size)
{
    bool is_array = value && byte_at(map, value) == '[';
    inline_map_string(map, is_array ? item_start(map, value, item) : 0, buffer, size);
}

void inline_map_index(struct inline_map *map)
{
    char header[LONGEST_HEADER], key[LONGEST_KEY];
    string_copy(map->reader, map->url, header, sizeof header);
    const char *base64 = after_prefix(header, "data:") ? strstr(header, ";base64,") : NULL;
    if (!base64)
        return;
    struct map_index *index = &map->index;
    index->json = base64 + strlen(";base64,") - header;
    for (uint32_t at = past_blanks(map, past_blanks(map, 0) + 1); at;) {
        inline_map_string(map, at, key, sizeof key);
        if (!(at = next_sibling(map, at)))
            break;
        if (strcmp(key, "mappings") == 0)
            index->mappings = at + 1;
        else if (strcmp(key, "sources") == 0)
            index->sources = at;
        else if (strcmp(key, "sourceRoot") == 0)
            index->source_root = at;
        else if (strcmp(key, "names") == 0)
            index->names = at;
        at = next_sibling(map, at);
    }
}

/* Returns false at the end of the mappings, or where they are damaged. */
static bool pass_segment(struct inline_map *map, struct map_cursor *cursor)
{
    char digits[LONGEST_SEGMENT] = "";
    size_t size = 0;
    for (; size < sizeof digits - 1; cursor->passed++) {
        char byte = byte_at(map, map->index.mappings + cursor->passed);
        if (!byte || byte == '"' || (size > 0 && (byte == ',' || byte == ';')))
            break;
        if (byte == ';') {
            cursor->line++;
            cursor->fields[SEGMENT_COLUMN] = 0;
        } else if (byte != ',' && byte != '\\') {
            digits[size++] = byte;
        }
    }
    size_t count = take_segment(&(const char *){digits}, cursor->fields);
    cursor->has_source = count > SEGMENT_SOURCE;
    if (count > SEGMENT_NAME) {
        cursor->has_name = true;
        cursor->name_line = cursor->line;
        cursor->name_column = cursor->fields[SEGMENT_COLUMN];
    }
    return count > 0;
}

void inline_map_advance(struct inline_map *map, struct map_cursor *cursor, int64_t line,
                        int64_t column)
{
    for (struct map_cursor next = *cursor;
         map->index.mappings && pass_segment(map, &next) &&
         (next.line < line || (next.line == line && next.fields[SEGMENT_COLUMN] < column));)
        *cursor = next;
}
