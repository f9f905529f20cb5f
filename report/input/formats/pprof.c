/* pprof's protobuf. Its writer has scaled the values up. In a difference they may be negative. */
#include "pprof.pb-c.h"
#include "report/base/arena.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/input/formats/format.h"
#include "report/input/formats/mapping.h"
#include "report/input/formats/pprof_columns.h"
#include "report/profile/view.h"

/* An empty message takes two bytes in the file, and a hundred once it is decoded. */
enum { MAX_DECODED_SIZE = 1 << 30, MAX_COLUMNS = 256, MAX_LABELS = 1024 };

/* Finds an item by its id. Items are converted when a sample first needs them. */
struct table {
    struct map ids;
    ARRAY(uint32_t) converted;
};

struct reader {
    struct builder *builder;
    struct arena arena;
    bool too_large;
    const Pprof__Profile *message;
    const char **strings;
    struct table functions, mappings, locations;
    struct mapping *converted_mappings;
    ARRAY(struct frame) frames; /* of one location */
    ARRAY(char) labels;         /* of one sample */
    struct heap_columns heap;
    uint32_t only_column; /* of a profile that is not of a heap, or NONE */
};

static bool damaged(struct reader *reader, const char *cause)
{
    return builder_fail(reader->builder, "damaged pprof profile: %s", cause);
}

static void *allocate(void *context, size_t size)
{
    struct reader *reader = context;
    reader->too_large |= reader->arena.used + size > MAX_DECODED_SIZE;
    return reader->too_large ? NULL : arena_allocate(&reader->arena, size);
}

static void leave_to_arena(void *context, void *block)
{
    (void)context;
    (void)block;
}

static bool decode(struct reader *reader, const struct contents *contents)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, reader};
    reader->message =
        pprof__profile__unpack(&allocator, contents->size, (const uint8_t *)contents->bytes);
    if (reader->too_large)
        return builder_fail(reader->builder, "decodes to more than the limit of %s",
                            format_bytes(MAX_DECODED_SIZE).text);
    if (!reader->message)
        return damaged(reader, "it is cut short, or not valid protobuf");

    reader->strings = xcalloc(reader->message->n_strings, sizeof *reader->strings);
    return true;
}

static const char *text_at(struct reader *reader, int64_t index)
{
    if (index == 0 || reader->builder->failed)
        return "";
    if ((uint64_t)index >= reader->message->n_strings) {
        damaged(reader, "it names a string that is not there");
        return "";
    }
    ProtobufCBinaryData text = reader->message->strings[index];
    if (text.len == 0 || !builder_spend_text(reader->builder, text.len))
        return "";
    if (!reader->strings[index])
        reader->strings[index] =
            memcpy(arena_allocate(&reader->arena, text.len + 1), text.data, text.len);
    return reader->strings[index];
}

static void add_id(struct reader *reader, struct table *table, uint64_t id)
{
    if (reader->builder->failed)
        return;
    if (map_intern(&table->ids, &id, sizeof id, NULL) < table->converted.count)
        damaged(reader, "two of its items have one id");
    array_push(&table->converted, NONE);
}

/* Returns the item's position, or NONE. */
static uint32_t find_id(const struct table *table, uint64_t id)
{
    /* Nearly every writer numbers its items in order. */
    if (id - 1 < table->ids.keys.count &&
        memcmp(table->ids.keys.items[id - 1].bytes, &id, sizeof id) == 0)
        return id - 1;
    return map_find(&table->ids, &id, sizeof id);
}

static void free_table(struct table *table)
{
    map_free(&table->ids);
    array_free(&table->converted);
}

static void index_items(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    for (size_t i = 0; i < message->n_functions; i++)
        add_id(reader, &reader->functions, message->functions[i]->id);
    for (size_t i = 0; i < message->n_locations; i++)
        add_id(reader, &reader->locations, message->locations[i]->id);
    reader->converted_mappings = xcalloc(message->n_mappings, sizeof(struct mapping));
    for (size_t i = 0; i < message->n_mappings && !reader->builder->failed; i++) {
        const Pprof__Mapping *source = message->mappings[i];
        add_id(reader, &reader->mappings, source->id);
        reader->converted_mappings[i] = make_mapping(
            reader->builder, (struct mapping){.start = source->start,
                                              .end = source->end,
                                              .file_offset = source->file_offset,
                                              .path = text_at(reader, source->path),
                                              .build_id = text_at(reader, source->build_id),
                                              .is_program = i == 0});
    }
}

/* Returns NONE for a function with no name. */
static uint32_t convert_function(struct reader *reader, const Pprof__Function *source)
{
    struct function function = {.name = text_at(reader, source->name),
                                .file = text_at(reader, source->file)};
    if (function.name[0] == '\0')
        function.name = text_at(reader, source->symbol);
    if (function.name[0] == '\0')
        return NONE;
    if (strstr(function.name, "anonymous)") || strstr(function.name, "anonymous>"))
        function.line = as_position(source->first_line);
    return builder_function(reader->builder, function);
}

static void add_frame(struct reader *reader, const Pprof__Line *line)
{
    uint32_t position = find_id(&reader->functions, line->function_id);
    if (position == NONE) {
        if (line->function_id != 0)
            damaged(reader, "it names a function that is not there");
        return;
    }
    uint32_t *function = &reader->functions.converted.items[position];
    if (*function == NONE)
        *function = convert_function(reader, reader->message->functions[position]);
    if (*function != NONE) {
        const char *file = reader->builder->profile->functions.items[*function].file;
        array_push(&reader->frames, (struct frame){*function, file, as_position(line->line),
                                                   as_position(line->column)});
    }
}

static struct mapping *mapping_of(struct reader *reader, const Pprof__Location *location)
{
    uint32_t position = find_id(&reader->mappings, location->mapping_id);
    return position == NONE ? NULL : &reader->converted_mappings[position];
}

static uint32_t convert_location(struct reader *reader, const Pprof__Location *source)
{
    reader->frames.count = 0;
    for (size_t i = 0; i < source->n_lines && !reader->builder->failed; i++)
        add_frame(reader, source->lines[i]);
    if (reader->frames.count > 0)
        return builder_location(reader->builder, reader->frames.items, reader->frames.count);
    return mapped_location(reader->builder, mapping_of(reader, source), source->address);
}

static bool is_in_allocator(struct reader *reader, const Pprof__Location *location)
{
    const struct mapping *mapping = mapping_of(reader, location);
    return reader->only_column == NONE && mapping && mapping->is_allocator;
}

static void set_stack(struct reader *reader, const Pprof__Sample *sample)
{
    struct builder *builder = reader->builder;
    builder->stack.count = 0;
    for (size_t i = 0; i < sample->n_location_ids && !builder->failed; i++) {
        uint32_t position = find_id(&reader->locations, sample->location_ids[i]);
        if (position == NONE) {
            damaged(reader, "it names a location that is not there");
            return;
        }
        const Pprof__Location *source = reader->message->locations[position];
        bool is_last = i + 1 == sample->n_location_ids;
        if (builder->stack.count == 0 && !is_last && is_in_allocator(reader, source))
            continue;
        uint32_t *location = &reader->locations.converted.items[position];
        if (*location == NONE)
            *location = convert_location(reader, source);
        builder_push(builder, *location);
    }
}

static void append_label(struct reader *reader, const char *key, const char *value)
{
    size_t size = strlen(key) + strlen(value) + 2;
    array_reserve(&reader->labels, reader->labels.count + size + 1);
    snprintf(reader->labels.items + reader->labels.count, size + 1, "%c%s=%s", LABEL_SEPARATOR, key,
             value);
    reader->labels.count += size;
}

static bool parse_heap(const char *name, enum heap *heap)
{
    for (enum heap candidate = 0; candidate < HEAP_COUNT; candidate++) {
        if (strcmp(name, heap_name(candidate)) == 0) {
            *heap = candidate;
            return true;
        }
    }
    return false;
}

/* Labels that hold numbers, such as Go's block sizes, are left out. */
static struct stack traits_of(struct reader *reader, const Pprof__Sample *sample)
{
    struct stack traits = {0};
    reader->labels.count = 0;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const char *value = text_at(reader, sample->labels[i]->value);
        if (value[0] == '\0')
            continue;
        const char *key = text_at(reader, sample->labels[i]->key);
        if (strcmp(key, "thread") == 0 || strcmp(key, "thread name") == 0 ||
            strcmp(key, "thread_name") == 0)
            traits.thread = value;
        else if (strcmp(key, "type") == 0)
            traits.type = value;
        else if (strcmp(key, "heap") != 0 || !parse_heap(value, &traits.heap))
            append_label(reader, key, value);
    }
    traits.labels = reader->labels.count > 0 ? reader->labels.items + 1 : NULL;
    return traits;
}

static struct amount amount_of(const Pprof__Sample *sample, struct column_pair pair,
                               double interval)
{
    if (pair.bytes == NONE)
        return (struct amount){0};
    return sampled_amount(sample->values[pair.bytes] * pair.bytes_in_unit,
                          pair.objects == NONE ? 0 : sample->values[pair.objects], interval);
}

static void add_sample(struct reader *reader, const Pprof__Sample *sample)
{
    struct builder *builder = reader->builder;
    if (sample->n_values != reader->message->n_columns) {
        damaged(reader, "a sample has the wrong number of values");
        return;
    }
    if (sample->n_labels > MAX_LABELS) {
        builder_fail(builder, "has more than the limit of %s labels on one sample",
                     format_count(MAX_LABELS).text);
        return;
    }
    set_stack(reader, sample);
    struct stack traits = traits_of(reader, sample);
    if (reader->only_column != NONE) {
        builder_add_value(builder, LEAF_FIRST, traits, sample->values[reader->only_column]);
        return;
    }
    double interval = builder->process->interval;
    builder_add_stack(builder, LEAF_FIRST, traits,
                      (struct figures){amount_of(sample, reader->heap.allocated, interval),
                                       amount_of(sample, reader->heap.live, interval)});
}

/* As pprof does: the column that the profile prefers, or else its last. */
static void choose_only_column(struct reader *reader, const struct column_name *names, size_t count)
{
    struct builder *builder = reader->builder;
    const char *preferred = text_at(reader, reader->message->default_column);
    size_t chosen = 0;
    while (chosen + 1 < count && strcmp(names[chosen].name, preferred) != 0)
        chosen++;
    reader->only_column = chosen;
    builder->process->has = HAS_ALLOC | HAS_LIVE;
    builder->process->unitless = bytes_in_unit(names[chosen].unit) != 1;
    if (!builder->failed) {
        profile_warn(builder->profile, NULL,
                     "%s: not a heap profile; its figures are %.80s (%.80s)",
                     builder->process->path, names[chosen].name, names[chosen].unit);
    }
}

static void choose_columns(struct reader *reader)
{
    struct process *process = reader->builder->process;
    struct column_name names[MAX_COLUMNS];
    size_t count = reader->message->n_columns;
    if (count == 0 || count > MAX_COLUMNS) {
        builder_fail(reader->builder, "has %zu sample types, where the limits are 1 and %d", count,
                     MAX_COLUMNS);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const Pprof__Column *column = reader->message->columns[i];
        names[i] =
            (struct column_name){text_at(reader, column->name), text_at(reader, column->unit)};
    }
    reader->heap = find_heap_columns(names, count);
    process->has = (reader->heap.allocated.bytes != NONE ? HAS_ALLOC : 0) |
                   (reader->heap.live.bytes != NONE ? HAS_LIVE : 0);
    if (process->has == 0)
        choose_only_column(reader, names, count);
    process->without_counts = !process->unitless && reader->heap.allocated.objects == NONE &&
                              reader->heap.live.objects == NONE;
}

static void describe_process(struct reader *reader)
{
    const Pprof__Profile *message = reader->message;
    struct process *process = reader->builder->process;
    process->start = message->start_ns > 0 ? message->start_ns / 1e9 : 0;
    process->duration = message->duration_ns > 0 ? message->duration_ns / 1e9 : 0;
    if (message->period_column && message->period > 0) {
        process->interval =
            message->period * bytes_in_unit(text_at(reader, message->period_column->unit));
    }
}

static void read_pprof(struct builder *builder, struct contents *contents)
{
    struct reader reader = {.builder = builder, .only_column = NONE};
    if (decode(&reader, contents)) {
        describe_process(&reader);
        index_items(&reader);
        choose_columns(&reader);
        for (size_t i = 0; i < reader.message->n_samples && !builder->failed; i++)
            add_sample(&reader, reader.message->samples[i]);
    }
    free_table(&reader.functions);
    free_table(&reader.mappings);
    free_table(&reader.locations);
    free(reader.converted_mappings);
    free(reader.strings);
    array_free(&reader.frames);
    array_free(&reader.labels);
    arena_free(&reader.arena);
}

/* The format has no signature. Walk its fields, which may be in any order, up to the first column:
 * that starts with the tag of its name, a byte that no text holds. */
static bool recognizes(const struct contents *contents)
{
    enum { NUMBER = 0, SIZED = 2, COLUMNS = 1, PERIOD_COLUMN = 11, LAST_FIELD = 31, NAME_TAG = 8 };
    struct decoder in = decoder_of(contents->bytes, contents->size);
    while (has_more(&in)) {
        uint64_t tag = get_number(&in), field = tag >> 3, type = tag & 7;
        if (field == 0 || field > LAST_FIELD || (type != NUMBER && type != SIZED))
            return false;
        if (type == NUMBER) {
            get_number(&in);
            continue;
        }
        struct span body = get_text(&in);
        if ((field == COLUMNS || field == PERIOD_COLUMN) && body.size > 0 &&
            body.start[0] == NAME_TAG)
            return true;
    }
    return false;
}

const struct format pprof_format = {"pprof", false, recognizes, read_pprof};
