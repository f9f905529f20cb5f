/* Folded stacks: "root;...;leaf VALUE", a line for each. The format names no unit. */
#include "report/base/text.h"
#include "report/input/formats/format.h"

#include <ctype.h>

enum { SNIFFED_LINES = 1000 };

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static struct span trimmed(const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (end > start && is_blank(end[-1]))
        end--;
    return (struct span){start, end - start};
}

static struct span last_word(struct span line)
{
    const char *end = line.start + line.size, *start = end;
    while (start > line.start && !is_blank(start[-1]))
        start--;
    return (struct span){start, end - start};
}

/* Cuts a decimal number off the end of the line. */
static bool take_value(struct span *line, double *value)
{
    struct span word = last_word(*line);
    if (word.size == 0 || strspn(word.start, "0123456789.+-eE") < word.size)
        return false;
    char *end;
    *value = strtod(word.start, &end);
    if (end != word.start + word.size)
        return false;
    *line = trimmed(line->start, word.start);
    return true;
}

/* Comments, and rows of bare separators. "#main 5" is a stack, but "# took 5" is not. */
static bool is_ignored(struct span line)
{
    struct span stack = line;
    double value;
    if (strspn(line.start, ";, \t") >= line.size || starts_with(line.start, "# ") ||
        starts_with(line.start, "// "))
        return true;
    return (line.start[0] == '#' || starts_with(line.start, "//")) && !take_value(&stack, &value);
}

/* What the first lines of a file look like. */
struct survey {
    size_t stacks, with_separator, with_two_values, others;
};

static struct survey survey_lines(const char *text)
{
    struct survey survey = {0};
    for (const char *end; *text && survey.stacks + survey.others < SNIFFED_LINES;
         text = end + strspn(end, "\n")) {
        end = strchrnul(text, '\n');
        struct span line = trimmed(text, end);
        double value;
        if (is_ignored(line))
            continue;
        if (!take_value(&line, &value)) {
            survey.others++;
        } else if (line.size > 0) {
            survey.stacks++;
            survey.with_separator += memchr(line.start, ';', line.size) != NULL;
            survey.with_two_values += take_value(&line, &value) && line.size > 0;
        }
    }
    return survey;
}

/* Any text may have lines that end in a number, so stray lines need clear stacks beside them. */
static bool recognizes(const struct contents *contents)
{
    struct survey survey = survey_lines(contents->bytes);
    return survey.stacks > 0 && (survey.others == 0 || survey.with_separator >= survey.others);
}

/* perf leaves semicolons in Java's "Ljava/io/File;::read" and in Rust's "[u8; 32]". */
static const char *frame_end(const char *at, const char *end)
{
    for (int brackets = 0; at < end; at++) {
        brackets += (*at == '[') - (*at == ']');
        if (*at == ';' && !starts_with(at, ";::") && !(brackets > 0 && at[1] == ' '))
            break;
    }
    return at;
}

struct reader {
    struct builder *builder;
    struct map names;
    ARRAY(uint32_t) locations; /* one for each name */
};

static void push_frame(struct reader *reader, struct span name)
{
    uint32_t index = map_intern(&reader->names, name.start, name.size, NULL);
    if (index >= reader->locations.count) {
        struct function function = {.name = reader->names.keys.items[index].bytes};
        array_push(&reader->locations, builder_named(reader->builder, function, 0));
    }
    builder_push(reader->builder, reader->locations.items[index]);
}

static void add_stack(struct reader *reader, struct span stack, double value)
{
    struct builder *builder = reader->builder;
    builder->stack.count = 0;
    for (const char *at = stack.start, *end = at + stack.size; at < end && !builder->failed;) {
        const char *next = frame_end(at, end);
        struct span name = trimmed(at, next);
        if (name.size > 0)
            push_frame(reader, name);
        at = next + 1;
    }
    builder_add_value(builder, ROOT_FIRST, (struct stack){0}, value);
}

/* A stack with a figure such as 1,234 or 12K must not go missing from the total. */
static void reject_line(struct builder *builder, const struct lines *lines, struct span line)
{
    struct span word = last_word(line);
    if (!isdigit((unsigned char)word.start[0]) ||
        !memchr(line.start, ';', word.start - line.start)) {
        builder_skip_line(builder, lines);
        return;
    }
    builder_fail(builder, "line %zu: \"%.40s\" is not a plain number", lines->number, word.start);
    error_hint(builder->error, "End each stack with a space and a number such as 1234 or 12.5.");
}

static void read_folded(struct builder *builder, struct contents *contents)
{
    builder->process->has = HAS_ALLOC | HAS_LIVE;
    builder->process->unitless = true;
    struct survey survey = survey_lines(contents->bytes);
    bool is_differential = survey.with_two_values == survey.stacks;
    if (is_differential) {
        profile_warn(builder->profile, "To compare, give heapprof diff the two original files.",
                     "%s: has two figures a stack, before and after; the second is shown",
                     builder->process->path);
    }

    struct reader reader = {.builder = builder};
    struct lines lines = {.rest = contents->bytes};
    for (const char *text; !builder->failed && (text = next_line(&lines));) {
        struct span line = {text, strlen(text)};
        double value, earlier;
        if (is_ignored(line))
            continue;
        if (!take_value(&line, &value)) {
            reject_line(builder, &lines, line);
            continue;
        }
        if (is_differential)
            take_value(&line, &earlier);
        add_stack(&reader, line, value);
    }
    map_free(&reader.names);
    array_free(&reader.locations);
}

const struct format folded_format = {"folded", true, recognizes, read_folded};
