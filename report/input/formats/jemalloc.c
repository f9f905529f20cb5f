/* jemalloc's heap dump, since version 4:
 *
 *   heap_v2/INTERVAL
 *     t*: OBJECTS: BYTES [OBJECTS: BYTES]     live, and with prof_accum all allocated
 *   @ 0x... 0x...
 *     t*: ...                                 this stack, in all threads
 *     t3: ...                                 and in each
 */
#include "report/base/text.h"
#include "report/input/formats/dump.h"
#include "report/input/formats/format.h"

#include <ctype.h>

static bool take_header(const char *line, double *interval)
{
    return take_literal(&line, "heap_v2/") && take_decimal(&line, interval) && *interval >= 0;
}

/* One thread's counts, and what newer versions add about single blocks and size classes. */
static bool is_detail(const char *line)
{
    return (line[0] == 't' && isdigit((unsigned char)line[1])) || starts_with(line, "f:") ||
           starts_with(line, "frag_");
}

static void add_counts(struct builder *builder, struct counts live, struct counts allocated)
{
    double interval = builder->process->interval;
    if (allocated.bytes != 0)
        builder->process->has |= HAS_ALLOC;
    builder_add_stack(builder, LEAF_FIRST, (struct stack){0},
                      (struct figures){unbiased(allocated, interval), unbiased(live, interval)});
}

static void read_records(struct dump *dump)
{
    struct builder *builder = dump->builder;
    bool has_stack = false; /* not yet at the totals of the header, which may be wrong */
    for (const char *line; !builder->failed && (line = next_line(&dump->lines));) {
        struct counts live, allocated;
        if (take_literal(&line, "@")) {
            has_stack = dump_set_stack(dump, line);
            if (!has_stack)
                builder_skip_line(builder, &dump->lines);
        } else if (take_literal(&line, "t*:") && take_counts(&line, &live, &allocated)) {
            if (has_stack)
                add_counts(builder, live, allocated);
            has_stack = false;
        } else if (!is_detail(line) && line[0] != '#') {
            builder_skip_line(builder, &dump->lines);
        }
    }
}

static void read_jemalloc(struct builder *builder, struct contents *contents)
{
    struct dump dump;
    take_header(dump_header(contents), &builder->process->interval);
    builder->process->has = HAS_LIVE;
    dump_open(&dump, builder, contents);
    next_line(&dump.lines);
    read_records(&dump);
    dump_close(&dump);
}

static bool recognizes(const struct contents *contents)
{
    double interval;
    return take_header(dump_header(contents), &interval);
}

const struct format jemalloc_format = {"jemalloc", true, recognizes, read_jemalloc};
