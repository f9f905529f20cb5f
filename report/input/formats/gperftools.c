/* The text heap profile of gperftools, which Go (debug=1) and jemalloc 3 write too:
 *
 *   heap profile: OBJECTS: BYTES [OBJECTS: BYTES] @ KIND/RATE     live, then all allocated
 *   OBJECTS: BYTES [OBJECTS: BYTES] @ 0x... 0x...
 *   #   0x...   main.work+0x2f   /src/main.go:12                  Go names the frames
 */
#include "report/base/text.h"
#include "report/input/formats/dump.h"
#include "report/input/formats/format.h"

struct reader {
    struct dump dump;
    double interval;
    bool counts_allocations; /* its figures are real even where they equal the live ones */
    struct figures figures;  /* of the record that is not yet added */
    const char *addresses;   /* of that record, or NULL once its frames have names */
    struct lines record_line;
};

/* "heapprofile", "growth" and "fragmentation" are not sampled. */
static void read_header(struct reader *reader, const char *line)
{
    struct counts live, allocated;
    double rate = 0;
    if (!take_literal(&line, "heap profile:") || !take_counts(&line, &live, &allocated)) {
        builder_fail(reader->dump.builder, "damaged heap profile: its first line lacks its totals");
        return;
    }
    take_literal(&line, "@");
    if (take_literal(&line, "heap_v2/") || take_literal(&line, "heapz_v2/")) {
        take_decimal(&line, &rate);
    } else if (take_literal(&line, "heap/")) {
        take_decimal(&line, &rate);
        rate /= 2; /* Go writes twice its interval, as the first tcmalloc did */
        reader->counts_allocations = true;
    } else {
        reader->counts_allocations = take_literal(&line, "heapprofile");
    }
    reader->interval = reader->dump.builder->process->interval = rate > 1 ? rate : 1;
}

static void add_pending_record(struct reader *reader)
{
    struct builder *builder = reader->dump.builder;
    if (reader->addresses && !dump_set_stack(&reader->dump, reader->addresses))
        builder_skip_line(builder, &reader->record_line);
    else
        builder_add_stack(builder, LEAF_FIRST, (struct stack){0}, reader->figures);
    builder->stack.count = 0;
    reader->figures = (struct figures){0};
    reader->addresses = NULL;
}

static bool start_record(struct reader *reader, const char *line)
{
    struct counts live, allocated;
    if (!take_counts(&line, &live, &allocated) || !take_literal(&line, "@"))
        return false;
    reader->addresses = line;
    reader->record_line = reader->dump.lines;
    reader->figures = (struct figures){unbiased_whole(allocated, reader->interval),
                                       unbiased_whole(live, reader->interval)};
    /* tcmalloc's sampler only repeats the live figures in the brackets. */
    if (allocated.bytes != 0 && (reader->counts_allocations || allocated.bytes != live.bytes))
        reader->dump.builder->process->has |= HAS_ALLOC;
    return true;
}

/* Cuts ":LINE" off a path. */
static uint32_t take_line_number(char *path)
{
    char *colon = strrchr(path, ':');
    if (!colon)
        return 0;
    *colon = '\0';
    return strtoul(colon + 1, NULL, 10);
}

/* Reads what follows the "#". Other comments, such as the runtime's statistics, do nothing. */
static void read_go_frame(struct reader *reader, const char *line)
{
    struct builder *builder = reader->dump.builder;
    uint64_t address;
    if (!take_literal(&line, "0x") || !take_hexadecimal(&line, &address))
        return;
    char *offset = strstr(line, "+0x");
    if (!offset) {
        builder_push(builder, builder_address(builder, NONE, address));
        return;
    }
    char *file = offset + strcspn(offset, " \t");
    file += strspn(file, " \t");
    *offset = '\0';
    uint32_t number = take_line_number(file);
    struct function function = {.name = line + strspn(line, " \t"), .file = file};
    builder_push(builder, builder_named(builder, function, number));
    reader->addresses = NULL;
}

static void read_gperftools(struct builder *builder, struct contents *contents)
{
    struct reader reader = {0};
    builder->process->has = HAS_LIVE;
    dump_open(&reader.dump, builder, contents);
    const char *line = next_line(&reader.dump.lines);
    read_header(&reader, line ? line : "");
    while (!builder->failed && (line = next_line(&reader.dump.lines))) {
        if (line[0] == '#') {
            read_go_frame(&reader, line + 1);
            continue;
        }
        add_pending_record(&reader);
        if (!start_record(&reader, line))
            builder_skip_line(builder, &reader.dump.lines);
    }
    add_pending_record(&reader);
    dump_close(&reader.dump);
}

static bool recognizes(const struct contents *contents)
{
    return starts_with(dump_header(contents), "heap profile:");
}

const struct format gperftools_format = {"gperftools", true, recognizes, read_gperftools};
