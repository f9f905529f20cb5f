#include "preload/runtime/v8/scripts.h"

#include "format/javascript.h"
#include "format/text.h"

enum { MILE = 4096, MILESTONE_LIMIT = 1 << 16 };

/* How many lines come before a position. A milestone is the count at a multiple of MILE. */
struct count {
    uint32_t position, lines, line_start;
    unsigned previous; /* the character before the position */
};

struct milestone {
    uint64_t key;
    struct count count;
};

static uint64_t key_of(int32_t script_id, uint32_t mile)
{
    return (uint64_t)script_id << 32 | mile;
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
static void count_line_feeds(struct count *count, struct run run)
{
    const char *start = run.start, *end = start + run.length;
    for (const char *at = start; (at = memchr(at, '\n', end - at));) {
        count->lines++;
        count->line_start = count->position + (++at - start);
    }
    count->position += run.length;
    count->previous = run_at(run, run.length - 1);
}

static bool count_to(struct reader *reader, tagged source, struct count *count, uint32_t end)
{
    while (count->position < end) {
        struct run run = string_run(reader, source, count->position, end - count->position);
        if (run.length == 0)
            return false;
        if (run.is_wide || count->previous == '\r' || memchr(run.start, '\r', run.length))
            count_characters(count, run);
        else
            count_line_feeds(count, run);
    }
    return true;
}

void milestones_clear(struct table *milestones)
{
    table_clear(milestones, sizeof(struct milestone));
}

static struct count last_milestone(const struct table *milestones, int32_t script_id, uint32_t mile)
{
    for (; mile > 0; mile--) {
        const struct milestone *known =
            table_find(milestones, sizeof *known, key_of(script_id, mile));
        if (known)
            return known->count;
    }
    return (struct count){0};
}

struct place script_place(struct reader *reader, struct table *milestones, tagged script,
                          uint32_t position)
{
    if (milestones->count > MILESTONE_LIMIT)
        milestones_clear(milestones);
    tagged source = read_field(reader, script, SCRIPT_SOURCE);
    int32_t id = integer_of(read_field(reader, script, SCRIPT_ID));
    struct count count = last_milestone(milestones, id, position / MILE);
    for (uint32_t mile = count.position / MILE + 1; mile <= position / MILE; mile++) {
        if (!count_to(reader, source, &count, mile * MILE))
            return (struct place){0};
        struct milestone *added = table_insert(milestones, sizeof *added, key_of(id, mile), NULL);
        if (added)
            added->count = count;
    }
    if (!count_to(reader, source, &count, position))
        return (struct place){0};

    int64_t line =
        (int64_t)count.lines + integer_of(read_field(reader, script, SCRIPT_LINE_OFFSET));
    int64_t column = position - count.line_start;
    if (count.lines == 0)
        column += integer_of(read_field(reader, script, SCRIPT_COLUMN_OFFSET));
    return (struct place){GREATER(line, 0) + 1, GREATER(column, 0) + 1};
}

void script_file(struct reader *reader, tagged script, char *buffer, size_t size)
{
    string_copy(reader, read_field(reader, script, SCRIPT_NAME), buffer, size);
    struct fixed_text text;
    if (!buffer[0]) {
        text = fixed_text_in(buffer, size);
        append(&text, "(eval)");
    } else if (after_prefix(buffer, "data:")) {
        /* Such a name is the source itself, which may hold secrets. */
        text = fixed_text_in(buffer, size);
        append(&text, "(data URL)");
    } else if (after_prefix(buffer, "file:///")) {
        url_to_path(buffer, buffer + strlen("file://"));
    }
}
