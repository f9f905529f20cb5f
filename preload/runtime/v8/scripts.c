#include "preload/runtime/v8/scripts.h"

#include "format/javascript.h"
#include "format/lowered.h"
#include "format/text.h"
#include "preload/record/recorder.h"
#include "preload/runtime/v8/inline_map.h"
#include "preload/track/runtime.h"

enum { MILE = 4096, MILESTONE_LIMIT = 1 << 16 };

/* How many lines come before a position. A milestone is the count at a multiple of MILE. */
struct count {
    uint32_t position, lines, line_start;
    unsigned previous; /* the character before the position */
};

struct milestone {
    uint64_t key;
    struct count count;
    struct map_cursor cursor; /* before the position */
    struct map_index index;
};

/* One look at a script. */
struct script {
    struct reader *reader;
    struct table *milestones;
    tagged source;
    int32_t id, line_offset, column_offset;
    struct inline_map map;
};

static uint64_t key_of(int32_t script_id, uint32_t mile)
{
    return (uint64_t)script_id << 32 | (mile + 1);
}

static bool ends_line(unsigned character)
{
    return character == '\n' || character == '\r' || character == 0x2028 || character == 0x2029;
}

static void count_characters(struct count *count, struct run run)
{
    struct count at = *count;
    for (size_t i = 0; i < run.length; i++) {
        unsigned character = run_at(run, i);
        at.position++;
        if (unlikely(ends_line(character))) {
            at.lines += !(character == '\n' && at.previous == '\r');
            at.line_start = at.position;
        }
        at.previous = character;
    }
    *count = at;
}

/* The quick way, for a narrow run that has no carriage return in it or just before it. */
static bool count_line_feeds(struct count *count, struct run run)
{
    enum { LANES = 16, MOST_IN_A_LANE = 255 };
    typedef uint8_t lanes __attribute__((vector_size(LANES), aligned(1), may_alias));
    const char *start = run.start, *at = start, *end = start + run.length;
    if (run.is_wide || count->previous == '\r')
        return false;
    uint32_t lines = 0, returns = 0;
    while (end - at >= LANES) {
        lanes feeds = {0}, has_return = {0};
        for (int i = 0; i < MOST_IN_A_LANE && end - at >= LANES; i++, at += LANES) {
            feeds -= (lanes)(*(const lanes *)at == '\n');
            has_return |= (lanes)(*(const lanes *)at == '\r');
        }
        for (int i = 0; i < LANES; i++) {
            lines += feeds[i];
            returns |= has_return[i];
        }
    }
    for (; at < end; at++) {
        lines += *at == '\n';
        returns |= *at == '\r';
    }
    if (returns)
        return false;
    count->lines += lines;
    const char *last = lines ? memrchr(start, '\n', run.length) : NULL;
    if (last)
        count->line_start = count->position + (last + 1 - start);
    count->position += run.length;
    count->previous = run_at(run, run.length - 1);
    return true;
}

static bool count_to(struct reader *reader, tagged source, struct count *count, uint32_t end)
{
    while (count->position < end) {
        struct run run = string_run(reader, source, count->position, end - count->position);
        if (run.length == 0)
            return false;
        if (!count_line_feeds(count, run))
            count_characters(count, run);
    }
    return true;
}

void scripts_clear(struct scripts *scripts)
{
    table_clear(&scripts->milestones, sizeof(struct milestone));
    bookmarks_clear(&scripts->bookmarks);
}

static void keep_milestone(struct script *script, struct milestone milestone)
{
    milestone.key = key_of(script->id, milestone.count.position / MILE);
    struct milestone *added = table_insert(script->milestones, sizeof *added, milestone.key, NULL);
    if (added)
        *added = milestone;
}

static struct milestone last_milestone(struct script *script, uint32_t position)
{
    for (uint32_t mile = position / MILE + 1; mile-- > 0;) {
        const struct milestone *known =
            table_find(script->milestones, sizeof *known, key_of(script->id, mile));
        if (known)
            return *known;
    }
    inline_map_index(&script->map);
    struct milestone first = {.index = script->map.index};
    keep_milestone(script, first);
    return first;
}

/* A loader that wraps the code states the wrapper's size as an offset, which its map leaves out.
 * Jest gives that the wrong sign. */
static int64_t line_in_map(const struct script *script, struct count count)
{
    return (int64_t)count.lines + LESSER(script->line_offset, 0);
}

static int64_t column_in_map(const struct script *script, struct count count)
{
    return (int64_t)count.position - count.line_start -
           (count.lines == 0 ? __builtin_labs(script->column_offset) : 0);
}

static bool move_on(struct script *script, struct milestone *at, uint32_t position)
{
    if (!count_to(script->reader, script->source, &at->count, position))
        return false;
    inline_map_advance(&script->map, &at->cursor, line_in_map(script, at->count),
                       column_in_map(script, at->count));
    return true;
}

static bool reach(struct script *script, uint32_t position, struct milestone *at)
{
    *at = last_milestone(script, position);
    script->map.index = at->index;
    for (uint32_t mile = at->count.position / MILE + 1; mile <= position / MILE; mile++) {
        if (!move_on(script, at, mile * MILE))
            return false;
        keep_milestone(script, *at);
    }
    return move_on(script, at, position);
}

static void set_text(char *buffer, size_t size, const char *text)
{
    struct fixed_text fixed = fixed_text_in(buffer, size);
    append(&fixed, text);
}

static void tidy_file(struct origin *origin)
{
    if (!origin->file[0])
        set_text(origin->file, sizeof origin->file, "(eval)");
    else if (after_prefix(origin->file, "data:")) /* the source itself, which may hold secrets */
        set_text(origin->file, sizeof origin->file, "(data URL)");
    else if (after_prefix(origin->file, "file:///"))
        url_to_path(origin->file, origin->file + strlen("file://"));
}

/* A map's source is a URL, relative to its root and to the script. */
static void take_source(struct script *script, uint32_t number, struct origin *origin)
{
    struct inline_map *map = &script->map;
    char *url = origin->scratch;
    inline_map_string(map, map->index.source_root, url, sizeof origin->scratch / 2);
    char *end = url + strlen(url);
    if (end > url && end[-1] != '/')
        *end++ = '/';
    inline_map_item(map, map->index.sources, number, end, sizeof origin->scratch / 2);
    if (!*end)
        return;
    if (*end == '/' || strchr(end, ':'))
        url = end;
    size_t kept = *url == '/' || strchr(url, ':') ? 0 : file_name_of(origin->file) - origin->file;
    for (; after_prefix(url, "./") || (kept > 1 && after_prefix(url, "../"));
         url = strchr(url, '/') + 1) {
        if (url[1] == '.') {
            origin->file[kept - 1] = '\0';
            kept = file_name_of(origin->file) - origin->file;
        }
    }
    set_text(origin->file + kept, sizeof origin->file - kept, url);
    tidy_file(origin);
}

/* A map has no names for functions, only for words. This is that of the last word before the
 * parameters, if the function is named by it, as in `function a(` or `b.a = async (`. */
static void take_name(struct script *script, const struct milestone *at, struct origin *origin)
{
    const char *dot = strrchr(origin->name, '.'), *word = dot ? dot + 1 : origin->name;
    if (!*word || !at->cursor.has_name || at->cursor.name_line != line_in_map(script, at->count))
        return;
    size_t start = at->count.position - (column_in_map(script, at->count) - at->cursor.name_column);
    string_copy_part(script->reader, script->source, start, start + strlen(word) + 1,
                     origin->scratch, sizeof origin->scratch);
    const char *rest = after_prefix(origin->scratch, word);
    if (!rest || is_identifier_part(*rest))
        return;
    inline_map_item(&script->map, script->map.index.names, at->cursor.fields[SEGMENT_NAME],
                    origin->scratch, sizeof origin->name);
    if (origin->scratch[0] && strcmp(origin->scratch, word) != 0)
        set_text(origin->name, sizeof origin->name, origin->scratch);
}

static void follow_map(struct script *script, const struct milestone *start, uint32_t end,
                       struct origin *origin)
{
    int64_t line = line_in_map(script, start->count);
    struct map_cursor cursor = start->cursor;
    inline_map_advance(&script->map, &cursor, line, column_in_map(script, start->count) + 1);
    if (!cursor.has_source || cursor.line != line || origin->is_top_level) {
        /* The compiler made this one: a helper, or a wrapper if the program's code is in it. */
        struct milestone last;
        if (!reach(script, end, &last))
            return;
        if (last.cursor.passed == cursor.passed && !origin->is_top_level) {
            origin->file[0] = '\0';
            return;
        }
        origin->is_top_level |= cursor.passed == 0;
    }
    if (origin->is_top_level) {
        /* That of a bundle is no one source's. */
        inline_map_item(&script->map, script->map.index.sources, 1, origin->scratch,
                        sizeof origin->scratch);
        if (!origin->scratch[0])
            take_source(script, 0, origin);
        origin->name[0] = '\0';
        origin->line = origin->column = 1;
        return;
    }
    take_source(script, cursor.fields[SEGMENT_SOURCE], origin);
    take_name(script, start, origin);
    origin->line = cursor.fields[SEGMENT_ORIGINAL_LINE] + 1;
    origin->column = cursor.fields[SEGMENT_ORIGINAL_COLUMN] + 1;
}

/* Returns the position of its parameters as they were written. */
static uint32_t undo_lowering(struct script *script, uint32_t start, uint32_t end,
                              struct origin *origin)
{
    /* The file is not known yet, so its room serves. */
    struct span before =
        string_copy_part(script->reader, script->source, start - LESSER(start, LOWERED_CONTEXT),
                         start, origin->scratch, sizeof origin->scratch);
    struct span after = string_copy_part(script->reader, script->source, end, end + LOWERED_CONTEXT,
                                         origin->file, sizeof origin->file);
    return start - lowered_function(before, after, origin->name);
}

/* Node's own stripping of types moves nothing, and leaves a sourceURL. */
static void note_if_compiled(const struct script *script, tagged own_url, const char *file)
{
    static const char *const endings[] = {".ts", ".mts", ".cts", ".tsx", ".jsx"};
    static unsigned noted_in; /* the recording's number plus one */
    const char *ending = strrchr(file, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcmp(ending, endings[i]) == 0 && string_length(script->reader, own_url) == 0 &&
            __atomic_exchange_n(&noted_in, recording_number() + 1, __ATOMIC_RELAXED) <=
                recording_number())
            recorder_note("no-source-map",
                          "A loader compiled TypeScript or JSX in memory and left no inline source "
                          "map, so lines in those files are the compiled code's. Turn on its "
                          "inline source maps.");
    }
}

void script_origin(struct reader *reader, struct scripts *scripts, tagged object, uint32_t start,
                   uint32_t end, struct origin *origin)
{
    if (scripts->milestones.count > MILESTONE_LIMIT)
        scripts_clear(scripts);
    struct script script = {
        .reader = reader,
        .milestones = &scripts->milestones,
        .source = read_field(reader, object, SCRIPT_SOURCE),
        .id = integer_of(read_field(reader, object, SCRIPT_ID)),
        .line_offset = integer_of(read_field(reader, object, SCRIPT_LINE_OFFSET)),
        .column_offset = integer_of(read_field(reader, object, SCRIPT_COLUMN_OFFSET)),
        .map = {reader, read_field(reader, object, offsets.script_map_url),
                .bookmarks = &scripts->bookmarks},
    };
    script.map.script_id = script.id;
    origin->is_top_level = start == 0;
    origin->line = origin->column = 0;
    if (!origin->name[0] && start > 0)
        start = undo_lowering(&script, start, end, origin);
    struct milestone at;
    bool is_read = reach(&script, start, &at);

    /* Code that is run by `new Function` has no name but that of its comment. */
    tagged name = read_field(reader, object, SCRIPT_NAME);
    tagged own_url = read_field(reader, object, offsets.script_map_url - WORD_SIZE);
    string_copy(reader, string_length(reader, name) == 0 && at.index.mappings ? own_url : name,
                origin->file, sizeof origin->file);
    tidy_file(origin);
    if (is_read && at.index.mappings) {
        follow_map(&script, &at, end, origin);
    } else if (is_read) {
        note_if_compiled(&script, own_url, origin->file);
        int64_t column =
            (int64_t)start - at.count.line_start + (at.count.lines ? 0 : script.column_offset);
        origin->line = GREATER((int64_t)at.count.lines + script.line_offset, 0) + 1;
        origin->column = GREATER(column, 0) + 1;
    }
}
