#include "report/input/replay.h"

#include "format/beacon.h"
#include "format/births.h"
#include "format/extents.h"
#include "format/javascript.h"
#include "format/pools.h"
#include "format/sizes.h"
#include "report/base/memstream.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/profile/coarsen.h"

#include <math.h>
#include <sys/param.h>

enum { CHANGES_BEFORE_COARSENING = 1 << 24, ROW_MIN_SIZE = 6 };

/* Ticks end at distinct times, so that a time can choose between two that share a microsecond. */
static const double INSTANT = 1e-8;

struct reader {
    struct profile *profile;
    struct process *process;
    /* What the recording's own numbers stand for in the profile. Item 0 is "none". */
    ARRAY(const char *) strings;
    ARRAY(uint32_t) modules, locations, stacks;
    ARRAY(uint8_t) heaps; /* beside `stacks` */
    ARRAY(uint32_t) stack_locations;
    struct map pair_index;     /* of (record kind, key), so that a later pair overrides */
    ARRAY(size_t) pair_places; /* beside it: where each is among the facts, tags or notes */
    size_t change_limit;       /* ticks are merged when the process has this many changes */
};

/* How far a reader had come after a piece. Only the counts of these copies are used. */
struct checkpoint {
    uint32_t checksum;
    size_t size;
    struct reader reader;
    struct process process;
    struct tick last_tick; /* which the next piece may extend */
};

struct replay {
    struct reader reader;
    struct process process;               /* as the records alone give it */
    ARRAY(struct checkpoint) checkpoints; /* for the pieces from the first on */
    size_t decoded;
};

/* Reads a record's number for an earlier item. One out of range fails the decoder, and gives 0. */
static size_t get_reference(struct decoder *in, size_t count)
{
    uint64_t number = get_number(in);
    if (number >= count)
        in->failed = true;
    return number < count ? number : 0;
}

static const char *get_string(struct reader *reader, struct decoder *in)
{
    return reader->strings.items[get_reference(in, reader->strings.count)];
}

static const char *keep_text(struct reader *reader, struct span text)
{
    return strings_add_sized(&reader->profile->strings, text.start, strnlen(text.start, text.size));
}

static double get_time(struct reader *reader, struct decoder *in)
{
    double time = get_number(in) / 1e6;
    reader->process->duration = fmax(reader->process->duration, time);
    return time;
}

/* Makes one line, as for a shell, of arguments that each end in a zero. */
static const char *keep_command(struct reader *reader, struct span arguments)
{
    char *line;
    size_t line_size;
    FILE *out = xopen_memstream(&line, &line_size);
    for (size_t at = 0, size; at < arguments.size; at += size + 1) {
        size = strnlen(arguments.start + at, arguments.size - at);
        char *word = xasprintf("%.*s", (int)size, arguments.start + at);
        char *quoted = shell_quoted(word);
        fprintf(out, "%s%s", at > 0 ? " " : "", quoted);
        free(quoted);
        free(word);
    }
    fclose(out);
    const char *kept = strings_add(&reader->profile->strings, line);
    free(line);
    return kept;
}

static void read_pair(struct reader *reader, enum record_kind kind, struct decoder *in)
{
    struct process *process = reader->process;
    struct pair pair = {.key = keep_text(reader, get_text(in))};
    bool is_command = kind == RECORD_FACT && strcmp(pair.key, FACT_COMMAND) == 0;
    pair.value = (is_command ? keep_command : keep_text)(reader, get_text(in));

    bool added;
    uint64_t key[] = {kind, (uintptr_t)pair.key};
    uint32_t index = map_intern(&reader->pair_index, key, sizeof key, &added);
    struct pairs *pairs = kind == RECORD_FACT  ? &process->facts
                          : kind == RECORD_TAG ? &process->tags
                                               : &process->notes;
    if (added) {
        array_push(&reader->pair_places, pairs->count);
        array_push(pairs, pair);
    }
    pairs->items[reader->pair_places.items[index]] = pair;
}

static void read_module(struct reader *reader, struct decoder *in)
{
    struct module module = {.path = keep_text(reader, get_text(in))};
    struct span id = get_text(in);
    char *hex = xcalloc(id.size + 1, 2);
    for (size_t i = 0; i < id.size; i++)
        sprintf(hex + 2 * i, "%02x", (uint8_t)id.start[i]);
    module.build_id = hex;
    module.bias = get_number(in);
    module.start = get_number(in);
    module.end = get_number(in);
    module.file_size = get_number(in);
    module.modified = (int64_t)get_number(in);
    module.fingerprint = has_more(in) ? get_number(in) : 0;
    array_push(&reader->modules, profile_add_module(reader->profile, module));
    free(hex);
}

static void read_address_frame(struct reader *reader, struct decoder *in)
{
    struct profile *profile = reader->profile;
    uint32_t module = reader->modules.items[get_reference(in, reader->modules.count)];
    uint64_t return_address = get_number(in);
    uint64_t call = return_address - (return_address > 0);
    array_push(&reader->locations,
               profile_add_address(profile, module, call, profile->processes.count - 1));
}

static void read_named_frame(struct reader *reader, struct decoder *in)
{
    struct function function = {.name = get_string(reader, in), .module = NONE};
    struct frame frame = {.file = get_string(reader, in)};
    frame.line = (uint32_t)get_number(in);
    frame.column = (uint32_t)get_number(in);
    uint64_t language = get_number(in);
    if (has_more(in))
        function.module = reader->modules.items[get_reference(in, reader->modules.count)];
    function.file = frame.file;
    if (has_more(in)) {
        function.file = get_string(reader, in);
        function.linkage = get_number(in) % LINKAGE_COUNT;
        function.column = (uint32_t)get_number(in);
    }
    function.language = language < LANGUAGE_COUNT ? language : LANGUAGE_NATIVE;
    function.unnamed = function.language == LANGUAGE_NATIVE &&
                       (strstr(function.name, "+0x") || starts_with(function.name, "0x"));
    if (*function.name == '\0')
        function.name = JS_ANONYMOUS;
    if (strcmp(function.name, JS_ANONYMOUS) == 0) {
        function.line = frame.line;
        function.column = frame.column;
    }
    frame.function = profile_add_function(reader->profile, function);
    array_push(&reader->locations, profile_add_named_location(reader->profile, &frame, 1));
}

static void read_stack(struct reader *reader, struct decoder *in)
{
    uint64_t heap = get_number(in);
    struct stack stack = {.flags = get_number(in) & (STACK_CUT | STACK_OTHER | STACK_CUT_REASONS)};
    stack.thread = get_string(reader, in);
    stack.labels = get_string(reader, in);
    stack.type = get_string(reader, in);
    struct decoder frames = *in;
    array_reserve(&reader->stack_locations, (size_t)(frames.end - frames.at));
    uint32_t *locations = reader->stack_locations.items;
    for (uint64_t depth = get_number(&frames); depth > 0 && !frames.failed; depth--) {
        size_t frame = get_reference(&frames, reader->locations.count);
        if (frame != 0)
            locations[stack.depth++] = reader->locations.items[frame];
    }
    *in = frames;
    stack.locations = locations;
    /* A heap from a later version has no place in this one's totals. */
    stack.heap = heap < HEAP_COUNT ? heap : HEAP_MALLOC;
    array_push(&reader->stacks,
               heap < HEAP_COUNT ? profile_add_owned_stack(reader->profile, stack) : NONE);
    array_push(&reader->heaps, stack.heap);
}

static void start_tick(struct process *process, double start, enum tick_cause cause)
{
    double end = start;
    if (process->ticks.count > 0) {
        start = fmax(start, array_last(&process->ticks)->end);
        end = start + INSTANT;
    }
    array_push(&process->ticks, (struct tick){start, end, process->changes.count, 0, cause});
}

static void read_tick(struct reader *reader, struct decoder *in)
{
    double start = get_time(reader, in);
    uint64_t cause = get_number(in);
    start_tick(reader->process, start, cause <= TICK_AT_MARK ? cause : TICK_DUE);
}

static bool is_variance(double value)
{
    return value >= 0 && value < 1e100;
}

/* It counts from its tick's start: a block that the tick frees was seen while it was live. */
static void add_sighting(struct process *process, uint32_t stack, const struct row *row)
{
    double sign = row->change == CHANGE_SEEN ? 1 : -1;
    array_push(&process->sightings, (struct sighting){array_last(&process->ticks)->start, stack,
                                                      false, sign * (double)row->weight.bytes,
                                                      sign * (double)row->weight.objects});
}

/* The stack that stands for all those past the limit is not all chunks. */
static void mark_chunk(struct stack *stack)
{
    stack->is_chunk = !(stack->flags & STACK_OTHER);
}

static const struct amount *amount_of(struct process *process, const struct weight *weight)
{
    return amounts_share(&process->amounts,
                         (struct amount){weight->bytes, (double)weight->objects / OBJECT_UNIT,
                                         weight->bytes_variance, weight->objects_variance});
}

/* A row that is no allocation or free. */
static void read_other_row(struct reader *reader, uint32_t stack, const struct row *row)
{
    struct process *process = reader->process;
    if (change_is_birth(row->change))
        array_push(&process->births,
                   (struct birth){stack, row->change, array_last(&process->ticks)->start,
                                  row->weight.bytes});
    else if (row->change == CHANGE_CHUNK)
        mark_chunk(&reader->profile->stacks.items[stack]);
    else if (row->change == CHANGE_LOST)
        array_push(&process->lost,
                   (struct change){stack, .amount = amount_of(process, &row->weight)});
    else if (row->change == CHANGE_SEEN || row->change == CHANGE_UNSEEN)
        add_sighting(process, stack, row);
}

/* A free mostly follows the allocation that it takes back, and repeats its weight. */
struct last_weight {
    struct weight weight;
    const struct amount *amount; /* NULL until a change needs it */
    uint8_t size_class;          /* with `amount` */
    uint64_t bytes, mask;        /* as it was written, if that fits in a word; else both 0 */
    size_t size;
};

static inline bool skip_same_weight(struct decoder *in, const struct last_weight *last)
{
    uint64_t word;
    if (last->mask == 0 || (size_t)(in->end - in->at) < sizeof word)
        return false;
    memcpy(&word, in->at, sizeof word);
    if ((word & last->mask) != last->bytes)
        return false;
    in->at += last->size;
    return true;
}

/* Returns the decoder past it. */
static struct decoder read_weight(struct decoder in, struct last_weight *last)
{
    const uint8_t *start = in.at;
    struct weight weight = get_weight(&in);
    in.failed |= !is_variance(weight.bytes_variance) || !is_variance(weight.objects_variance);
    *last = (struct last_weight){weight, .size = in.at - start};
    if (last->size <= sizeof last->bytes) {
        memcpy(&last->bytes, start, last->size);
        memset(&last->mask, 0xff, last->size);
    }
    return in;
}

static void read_rows(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    if (process->ticks.count == 0)
        start_tick(process, 0, TICK_DUE);
    struct tick *tick = array_last(&process->ticks);
    tick->end = fmax(tick->end, get_time(reader, in));
    /* This loop is most of the time of reading, and the compiler keeps only locals in registers. */
    struct decoder rows = *in;
    const uint32_t *stacks = reader->stacks.items;
    const uint8_t *heaps = reader->heaps.items;
    size_t stack_count = reader->stacks.count;
    array_reserve(&process->changes, process->changes.count + (rows.end - rows.at) / ROW_MIN_SIZE);
    struct change *next = process->changes.items + process->changes.count;
    struct last_weight last = {0};
    while (has_more(&rows)) {
        uint32_t number = (uint32_t)get_number(&rows);
        uint64_t flags = get_number(&rows);
        uint32_t kind = (uint32_t)flags;
        if (!skip_same_weight(&rows, &last))
            rows = read_weight(rows, &last);
        if (rows.failed || number == 0 || number >= stack_count) {
            rows.failed = true;
            break;
        }
        if (stacks[number] == NONE)
            continue;
        if (kind >= CHANGE_COUNT) {
            read_other_row(reader, stacks[number], &(struct row){number, kind, last.weight});
            continue;
        }
        if (!last.amount) {
            last.amount = amount_of(process, &last.weight);
            last.size_class = size_class_of(weight_block_size(&last.weight));
        }
        *next++ = (struct change){stacks[number],
                                  heaps[number],
                                  kind,
                                  last.size_class,
                                  flags & CHANGE_TEMPORARY,
                                  flags & CHANGE_MIXED_SIZES,
                                  last.amount};
    }
    process->changes.count = next - process->changes.items;
    tick->change_count = process->changes.count - tick->first_change;
    *in = rows;
}

static void read_vitals(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    struct vitals vitals = {.time_us = get_number(in)};
    process->duration = fmax(process->duration, vitals.time_us / 1e6);
    while (has_more(in)) {
        uint64_t vital = get_number(in), value = get_number(in);
        if (vital < VITAL_COUNT)
            vitals_set(&vitals, vital, value);
    }
    array_push(&process->vitals, vitals);
}

static void read_mark(struct reader *reader, struct decoder *in)
{
    double time = get_time(reader, in);
    array_push(&reader->process->marks, (struct mark){time, keep_text(reader, get_text(in))});
}

static void read_shortage(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    struct shortage_record record = get_shortage(in);
    in->failed |= record.stack >= reader->stacks.count;
    if (in->failed || record.kind >= SHORTAGE_KIND_COUNT)
        return;
    struct shortage shortage = {
        record.time_us / 1e6, record.kind,     reader->stacks.items[record.stack],
        record.asked,         record.limit,    record.used,
        record.number,        record.allocated};
    process->duration = fmax(process->duration, shortage.time);
    array_push(&process->shortages, shortage);
}

static void read_record(struct reader *reader, uint64_t kind, struct decoder *in)
{
    switch (kind) {
    case RECORD_FACT:
    case RECORD_TAG:
    case RECORD_NOTE:
        read_pair(reader, kind, in);
        break;
    case RECORD_STRING:
        array_push(&reader->strings, keep_text(reader, get_text(in)));
        break;
    case RECORD_MODULE:
        read_module(reader, in);
        break;
    case RECORD_ADDRESS_FRAME:
        read_address_frame(reader, in);
        break;
    case RECORD_NAMED_FRAME:
        read_named_frame(reader, in);
        break;
    case RECORD_STACK:
        read_stack(reader, in);
        break;
    case RECORD_TICK:
        read_tick(reader, in);
        break;
    case RECORD_ROWS:
        read_rows(reader, in);
        break;
    case RECORD_VITALS:
        read_vitals(reader, in);
        break;
    case RECORD_MARK:
        read_mark(reader, in);
        break;
    case RECORD_SHORTAGE:
        read_shortage(reader, in);
        break;
    default:
        break;
    }
}

static bool read_piece(struct reader *reader, const struct piece *piece, uint8_t *raw)
{
    struct decoder in = decoder_of(piece->bytes, piece->size);
    if (piece->raw_size > 0) {
        size_t size;
        if (!piece_inflate(piece, raw, &size))
            return false;
        in = decoder_of(raw, size);
    }
    for (struct record record; get_record(&in, &record);) {
        read_record(reader, record.kind, &record.fields);
        if (record.fields.failed)
            return false;
    }
    return !in.failed || piece->cut;
}

/* Keeps a very long recording from taking gigabytes while it is read. Returns whether it merged
 * ticks. */
static bool limit_memory(struct reader *reader)
{
    struct process *process = reader->process;
    if (process->changes.count + process->births.count < reader->change_limit)
        return false;
    profile_coarsen(reader->profile, process, CHANGES_BEFORE_COARSENING / 2 * (size_t)CHANGE_SIZE);
    reader->change_limit =
        MAX(CHANGES_BEFORE_COARSENING, 2 * (process->changes.count + process->births.count));
    return true;
}

static void add_checkpoint(struct replay *replay, const struct piece *piece)
{
    const struct process *process = &replay->process;
    array_push(&replay->checkpoints,
               (struct checkpoint){piece->checksum, piece->size, replay->reader, *process,
                                   process->ticks.count ? *array_last(&process->ticks)
                                                        : (struct tick){0}});
}

/* With a `replay`, whose reader it is, it goes on from the last checkpoint and adds more. */
static bool read_pieces(struct reader *reader, const struct capture *capture, struct replay *replay)
{
    uint8_t *raw = xreallocarray(NULL, BLOCK_RAW_LIMIT, 1);
    bool intact = true;
    for (size_t i = replay ? replay->checkpoints.count : 0; intact && i < capture->pieces.count;
         i++) {
        const struct piece *piece = &capture->pieces.items[i];
        intact = read_piece(reader, piece, raw);
        bool merged = limit_memory(reader);
        progress_at(i, capture->pieces.count);
        if (!replay)
            continue;
        replay->decoded += piece->size;
        if (merged || !intact)
            replay->checkpoints.count = 0;
        else if (replay->checkpoints.count == i && piece->checksum && !piece->cut)
            add_checkpoint(replay, piece);
    }
    free(raw);
    return intact;
}

static void mark_program(struct reader *reader)
{
    const char *executable = process_fact(reader->process, FACT_EXECUTABLE);
    for (size_t i = 1; i < reader->modules.count; i++) {
        struct module *module = &reader->profile->modules.items[reader->modules.items[i]];
        module->is_program |= module->path == executable;
    }
}

static struct reader reader_of(struct profile *profile, struct process *process)
{
    struct reader reader = {
        .profile = profile, .process = process, .change_limit = CHANGES_BEFORE_COARSENING};
    array_push(&reader.strings, strings_add(&profile->strings, ""));
    array_push(&reader.modules, NONE);
    array_push(&reader.locations, NONE);
    array_push(&reader.stacks, NONE);
    array_push(&reader.heaps, 0);
    return reader;
}

static void reader_free(struct reader *reader)
{
    array_free(&reader->strings);
    array_free(&reader->modules);
    array_free(&reader->locations);
    array_free(&reader->stacks);
    array_free(&reader->heaps);
    array_free(&reader->stack_locations);
    array_free(&reader->pair_places);
    map_free(&reader->pair_index);
}

static void complete(struct reader *reader, struct process *process)
{
    mark_program(reader);
    process->has_sizes = process_fact(process, FACT_SIZES) && !process_fact(process, FACT_SNAPSHOT);
    array_each(stack, &reader->stacks)
        array_push(&process->numbered_stacks, *stack);
}

bool replay_records(struct profile *profile, const struct capture *capture)
{
    struct reader reader = reader_of(profile, array_last(&profile->processes));
    bool intact = read_pieces(&reader, capture, NULL);
    if (intact)
        complete(&reader, reader.process);
    reader_free(&reader);
    return intact;
}

struct replay *replay_new(void)
{
    return xcalloc(1, sizeof(struct replay));
}

void replay_free(struct replay *replay)
{
    if (!replay)
        return;
    reader_free(&replay->reader);
    process_free(&replay->process);
    array_free(&replay->checkpoints);
    free(replay);
}

/* Facts, tags and notes stay, since what replaces a block still has its pairs. */
static void roll_back(struct replay *replay, const struct checkpoint *to)
{
    struct reader *reader = &replay->reader;
    struct process *process = &replay->process;
    reader->strings.count = to->reader.strings.count;
    reader->modules.count = to->reader.modules.count;
    reader->locations.count = to->reader.locations.count;
    reader->stacks.count = reader->heaps.count = to->reader.stacks.count;
    process->duration = to->process.duration;
    process->changes.count = to->process.changes.count;
    process->births.count = to->process.births.count;
    process->vitals.count = to->process.vitals.count;
    process->marks.count = to->process.marks.count;
    process->sightings.count = to->process.sightings.count;
    process->lost.count = to->process.lost.count;
    process->shortages.count = to->process.shortages.count;
    process->ticks.count = to->process.ticks.count;
    if (process->ticks.count > 0)
        *array_last(&process->ticks) = to->last_tick;
}

static size_t count_known_pieces(const struct replay *replay, const struct capture *capture)
{
    size_t count = 0, most = MIN(replay->checkpoints.count, capture->pieces.count);
    while (count < most &&
           replay->checkpoints.items[count].checksum == capture->pieces.items[count].checksum &&
           replay->checkpoints.items[count].size == capture->pieces.items[count].size)
        count++;
    return count;
}

bool replay_resume(struct replay *replay, struct profile *profile, const struct capture *capture)
{
    struct process *process = array_last(&profile->processes);
    replay->checkpoints.count = count_known_pieces(replay, capture);
    replay->decoded = 0;
    if (replay->checkpoints.count > 0) {
        roll_back(replay, array_last(&replay->checkpoints));
    } else {
        reader_free(&replay->reader);
        process_free(&replay->process);
        replay->process = *process;
        replay->reader = reader_of(profile, &replay->process);
    }
    if (!read_pieces(&replay->reader, capture, replay))
        return false;
    *process = process_copy(&replay->process);
    complete(&replay->reader, process);
    return true;
}

size_t replay_decoded(const struct replay *replay)
{
    return replay->decoded;
}
