#include "report/output/export/snapshot.h"

#include "report/base/progress.h"
#include "report/output/export/recording_writer.h"

#include <math.h>
#include <sys/param.h>

/* These keep every record, and the identity, within the format's limits. */
enum { TEXT_LIMIT = 64 * 1024, DEPTH_LIMIT = 64 * 1024, ROWS_PER_RECORD = 4096 };

/* Each map gives an item its number in the file, less one. An item is written when first used. */
struct definitions {
    struct recording_writer writer;
    const struct profile *profile;
    struct map strings, modules, frames, stacks;
    uint32_t *frame_numbers; /* by the profile's frame; 0 until it is written */
    ARRAY(uint32_t) stack_frames;
};

static struct span limited(const char *text, size_t size)
{
    return (struct span){text, MIN(size, TEXT_LIMIT)};
}

static void write_pair(struct recording_writer *writer, enum record_kind kind, const char *key,
                       struct span value)
{
    struct encoder *out = writer_begin(writer, kind);
    put_text(out, limited(key, strlen(key)));
    put_text(out, limited(value.start, value.size));
    writer_end(writer);
}

/* Undoes shell_quoted(): the format ends each argument with a zero. */
static void write_command(struct recording_writer *writer, const char *line)
{
    char *arguments = xstrdup(line), *out = arguments;
    bool quoted = false;
    for (const char *at = line; *at; at++) {
        if (*at == '\'')
            quoted = !quoted;
        else if (*at == '\\' && !quoted && at[1])
            *out++ = *++at;
        else
            *out++ = (char)(*at == ' ' && !quoted ? '\0' : *at);
    }
    *out++ = '\0';
    write_pair(writer, RECORD_FACT, FACT_COMMAND, (struct span){arguments, out - arguments});
    free(arguments);
}

static void write_description(struct recording_writer *writer, const struct snapshot *snapshot)
{
    const char *has = snapshot->has == HAS_ALLOC  ? "alloc"
                      : snapshot->has == HAS_LIVE ? "live"
                                                  : "alloc,live";
    write_pair(writer, RECORD_FACT, FACT_SNAPSHOT, span_of(has));
    writer_end_identity(writer);
    array_each(fact, &snapshot->facts) {
        if (strcmp(fact->key, FACT_COMMAND) == 0)
            write_command(writer, fact->value);
        else
            write_pair(writer, RECORD_FACT, fact->key, span_of(fact->value));
    }
    array_each(tag, &snapshot->tags)
        write_pair(writer, RECORD_TAG, tag->key, span_of(tag->value));
    array_each(note, &snapshot->notes)
        write_pair(writer, RECORD_NOTE, note->key, span_of(note->value));
}

static uint32_t define_string(struct definitions *file, const char *text)
{
    if (!text[0])
        return 0;
    bool added;
    uint32_t number = map_intern(&file->strings, text, strlen(text), &added) + 1;
    if (added) {
        put_text(writer_begin(&file->writer, RECORD_STRING), limited(text, strlen(text)));
        writer_end(&file->writer);
    }
    return number;
}

static void put_build_id(struct encoder *out, const char *hex)
{
    size_t size = MIN(strlen(hex) / 2, TEXT_LIMIT);
    put_number(out, size);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
        put_bytes(out, &byte, 1);
    }
}

/* No address refers to it. It tells the program's functions from those of its libraries. */
static uint32_t define_module(struct definitions *file, uint32_t index)
{
    if (index == NONE)
        return 0;
    bool added;
    uint32_t number = map_intern(&file->modules, &index, sizeof index, &added) + 1;
    if (added) {
        const struct module *module = &file->profile->modules.items[index];
        struct encoder *out = writer_begin(&file->writer, RECORD_MODULE);
        put_text(out, limited(module->path, strlen(module->path)));
        put_build_id(out, module->build_id);
        put_number(out, module->bias);
        put_number(out, module->start);
        put_number(out, module->end);
        put_number(out, module->file_size);
        put_number(out, module->modified);
        writer_end(&file->writer);
    }
    return number;
}

static uint32_t define_frame(struct definitions *file, const struct frame *frame)
{
    const struct function *function = &file->profile->functions.items[frame->function];
    uint32_t name = define_string(file, function->name);
    uint32_t source = define_string(file, frame->file);
    uint32_t module = define_module(file, function->module);
    uint32_t fields[] = {name,
                         source,
                         frame->line,
                         frame->column,
                         function->language,
                         module,
                         define_string(file, function->file),
                         function->linkage,
                         function->column};
    bool added;
    uint32_t number = map_intern(&file->frames, fields, sizeof fields, &added) + 1;
    if (added) {
        struct encoder *out = writer_begin(&file->writer, RECORD_NAMED_FRAME);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            put_number(out, fields[i]);
        writer_end(&file->writer);
    }
    return number;
}

static void define_frames_of(struct definitions *file, const struct stack *stack)
{
    file->stack_frames.count = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct location *location = &file->profile->locations.items[stack->locations[i]];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            uint32_t frame = location->first_frame + j;
            if (file->frame_numbers[frame] == 0)
                file->frame_numbers[frame] =
                    define_frame(file, &file->profile->frames.items[frame]);
            array_push(&file->stack_frames, file->frame_numbers[frame]);
        }
    }
}

static uint32_t define_stack(struct definitions *file, const struct snapshot_row *row)
{
    bool added;
    uint64_t key[] = {row->stack, (uintptr_t)row->labels};
    uint32_t number = map_intern(&file->stacks, key, sizeof key, &added) + 1;
    if (!added)
        return number;
    const struct stack *stack = &file->profile->stacks.items[row->stack];
    define_frames_of(file, stack);
    uint32_t thread = define_string(file, stack->thread);
    uint32_t labels = define_string(file, row->labels);
    uint32_t type = define_string(file, stack->type);
    size_t depth = MIN(file->stack_frames.count, DEPTH_LIMIT);

    struct encoder *out = writer_begin(&file->writer, RECORD_STACK);
    put_number(out, stack->heap);
    put_number(out, stack->flags | (depth < file->stack_frames.count ? STACK_CUT : 0));
    put_number(out, thread);
    put_number(out, labels);
    put_number(out, type);
    put_number(out, depth);
    for (size_t i = 0; i < depth; i++)
        put_number(out, file->stack_frames.items[i]);
    writer_end(&file->writer);
    return number;
}

static uint64_t whole(double value)
{
    return (uint64_t)round(fmin(value, 0x1p63));
}

static struct row row_of(struct definitions *file, const struct snapshot_row *row)
{
    const struct amount *amount = &row->amount;
    struct weight weight = {whole(amount->bytes), whole(amount->objects * OBJECT_UNIT),
                            amount->bytes_variance, amount->objects_variance};
    return (struct row){define_stack(file, row), row->kind, weight};
}

static void write_tick(struct definitions *file, const struct snapshot *snapshot)
{
    struct encoder *out = writer_begin(&file->writer, RECORD_TICK);
    put_number(out, 0);
    put_number(out, TICK_DUE);
    writer_end(&file->writer);

    /* Even with no rows, one record gives the time. */
    struct row *rows = xcalloc(ROWS_PER_RECORD, sizeof *rows);
    size_t done = 0;
    do {
        size_t count = MIN(snapshot->rows.count - done, ROWS_PER_RECORD);
        for (size_t i = 0; i < count; i++)
            rows[i] = row_of(file, &snapshot->rows.items[done + i]);
        out = writer_begin(&file->writer, RECORD_ROWS);
        put_number(out, whole(snapshot->time * 1e6));
        for (size_t i = 0; i < count; i++)
            put_row(out, &rows[i]);
        writer_end(&file->writer);
        done += count;
    } while (done < snapshot->rows.count);
    free(rows);
}

static void write_vitals(struct recording_writer *writer, const struct vitals *vitals)
{
    struct encoder *out = writer_begin(writer, RECORD_VITALS);
    put_number(out, vitals->time_us);
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (vitals_has(vitals, vital)) {
            put_number(out, vital);
            put_number(out, vitals->value[vital]);
        }
    }
    writer_end(writer);
}

void write_snapshot(FILE *out, const struct snapshot *snapshot)
{
    PROGRESS(writing_to(out));
    struct definitions file = {
        .profile = snapshot->profile,
        .frame_numbers = xcalloc(snapshot->profile->frames.count, sizeof *file.frame_numbers)};
    write_description(&file.writer, snapshot);
    write_tick(&file, snapshot);
    if (snapshot->has_vitals)
        write_vitals(&file.writer, &snapshot->vitals);
    writer_finish(&file.writer, out);

    map_free(&file.strings);
    map_free(&file.modules);
    map_free(&file.frames);
    map_free(&file.stacks);
    array_free(&file.stack_frames);
    free(file.frame_numbers);
}
