/* The text heap profile of Google's Java agents:
 *
 *   --- heapz 1 ---
 *   format = java
 *   BYTES OBJECTS @ 0x3 0x4                     live, sampled every 512 KiB
 *   0x3 com.example.Cache.put (Cache.java:12)
 */
#include "report/base/text.h"
#include "report/input/formats/dump.h"
#include "report/input/formats/format.h"

enum { INTERVAL = 512 * 1024 };

/* Reads "NAME", "NAME (FILE)" or "NAME (FILE:LINE)". */
static uint32_t parse_frame(struct builder *builder, char *text)
{
    struct function function = {.name = text, .language = LANGUAGE_JAVA};
    long line = 0;
    char *open = strrchr(text, '(');
    if (open && open > text && open[-1] == ' ' && ends_with(open, ")")) {
        char *colon = strrchr(open, ':');
        line = colon ? strtol(colon + 1, NULL, 10) : 0;
        *(colon ? colon : strrchr(open, ')')) = '\0';
        open[-1] = '\0';
        function.file = open + 1;
    }
    return builder_named(builder, function, line > 0 ? line : 0);
}

/* Cuts the table of frames off the text. */
static void read_frames(struct dump *dump)
{
    char *table = dump->lines.rest;
    while (*table && !starts_with(table += strspn(table, " \t\n"), "0x"))
        table = strchrnul(table, '\n');
    char *rest = table;
    for (const char *line; !dump->builder->failed && (line = take_line(&rest));) {
        uint64_t id;
        if (take_hexadecimal(&line, &id) && *line) {
            char *text = (char *)line + strspn(line, " \t");
            dump_add_symbol(dump, id, parse_frame(dump->builder, text));
        }
    }
    *table = '\0';
}

static bool read_record(struct dump *dump, const char *line)
{
    struct builder *builder = dump->builder;
    struct counts live;
    if (!take_decimal(&line, &live.bytes) || !take_decimal(&line, &live.objects) ||
        !take_literal(&line, "@"))
        return false;
    builder->stack.count = 0;
    for (uint64_t id; !builder->failed && take_hexadecimal(&line, &id);) {
        uint32_t location = dump_symbol(dump, id);
        builder_push(builder, location != NONE ? location : builder_address(builder, NONE, id));
    }
    builder_add_stack(builder, LEAF_FIRST, (struct stack){.heap = HEAP_JAVA},
                      (struct figures){.live = unbiased_whole(live, INTERVAL)});
    return true;
}

static void read_java_heapz(struct builder *builder, struct contents *contents)
{
    struct dump dump = {.builder = builder, .lines = {.rest = contents->bytes}};
    builder->process->has = HAS_LIVE;
    builder->process->interval = INTERVAL;
    next_line(&dump.lines);
    read_frames(&dump);
    for (const char *line; !builder->failed && (line = next_line(&dump.lines));) {
        if (!read_record(&dump, line) && !strchr(line, '=') && line[0] != '#')
            builder_skip_line(builder, &dump.lines);
    }
    dump_close(&dump);
}

static bool recognizes(const struct contents *contents)
{
    return starts_with(contents->bytes + strspn(contents->bytes, " \t\n"), "--- heapz 1 ---");
}

const struct format java_heapz_format = {"Java heapz", true, recognizes, read_java_heapz};
