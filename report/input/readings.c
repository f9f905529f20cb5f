#include "report/input/readings.h"

#include "format/outside.h"
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/profile/keys.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A busy process takes its own readings a little over a second apart. */
enum { GAP_US = 1500 * 1000 };

/* Figures that only the process can take stay good while it changes by less than this share. */
static const double STEADY_SHARE = 0.05;

static struct encoder room_for(struct readings *readings, size_t numbers)
{
    array_reserve(readings, readings->count + numbers * NUMBER_MAX_SIZE);
    return encoder_of(readings->items + readings->count, numbers * NUMBER_MAX_SIZE);
}

void readings_begin(struct readings *readings, uint64_t start_us)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, start_us);
    struct encoder out = room_for(readings, sizeof digits);
    put_pair(&out, RECORD_FACT, span_of(FACT_START), span_of(digits));
    readings->count = out.at - readings->items;
}

void readings_add(struct readings *readings, const struct vitals *vitals,
                  const struct stack_surveys *stacks)
{
    struct encoder out = room_for(readings, 4 + 2 * VITAL_COUNT + 3 * stacks->count);
    uint8_t *fields = record_begin(&out, (enum record_kind)RECORD_OUTSIDE_READING);
    put_number(&out, vitals->time_us);
    put_number(&out, __builtin_popcountll(vitals->present));
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (vitals_has(vitals, vital)) {
            put_number(&out, vital);
            put_number(&out, vitals->value[vital]);
        }
    }
    array_each(stack, stacks) {
        put_number(&out, stack->stack);
        put_number(&out, stack->bytes);
        put_number(&out, stack->resident);
    }
    record_end(&out, fields);
    readings->count = out.at - readings->items;
}

bool readings_thin(struct readings *readings, size_t limit)
{
    size_t first_size = readings->count;
    for (size_t before = SIZE_MAX; readings->count > limit && readings->count < before;) {
        struct decoder in = decoder_of(readings->items, before = readings->count);
        readings->count = 0;
        struct record record;
        for (size_t i = 0; get_record(&in, &record); i++) {
            if (i % 2 == 0 || !has_more(&in)) {
                memmove(readings->items + readings->count, record.whole.start, record.whole.size);
                readings->count += record.whole.size;
            }
        }
    }
    return readings->count < first_size;
}

char *readings_path(const char *recording)
{
    const char *name = file_name_of(recording);
    return xasprintf("%.*s.%s" READINGS_SUFFIX, (int)(name - recording), recording, name);
}

bool readings_append_to(int recording, const struct readings *readings)
{
    const off_t size_place = offsetof(struct file_header, file_size);
    struct trailer_end end = {.size = readings->count,
                              .checksum = crc32(0, readings->items, readings->count)};
    memcpy(end.magic, TRAILER_MAGIC, sizeof end.magic);
    struct stat status;
    sealed_word word;
    uint64_t whole_size;
    if (fstat(recording, &status) != 0 ||
        pread(recording, &word, sizeof word, size_place) != sizeof word ||
        !unseal(word, &whole_size) || whole_size > (uint64_t)status.st_size)
        return false;
    off_t end_place = status.st_size + (off_t)readings->count;
    word = seal(end_place + sizeof end);
    return pwrite(recording, readings->items, readings->count, status.st_size) == end.size &&
           pwrite(recording, &end, sizeof end, end_place) == sizeof end &&
           pwrite(recording, &word, sizeof word, size_place) == sizeof word;
}

struct merge {
    struct process *process;
    ARRAY(struct vitals) vitals;
    size_t own; /* how many of the process's readings are behind it */
    struct vitals last_own, last_outside;
    bool overrides; /* a survey from outside is the latest */
    size_t ticks;
    double heap_moved; /* since the last of its own readings */
};

static void carry_over(const struct vitals *old, struct vitals *new, enum vital vital)
{
    if (vitals_has(old, vital) && !vitals_has(new, vital))
        vitals_set(new, vital, old->value[vital]);
}

static void keep_at_least(const struct vitals *old, struct vitals *new, enum vital vital)
{
    if (vitals_has(old, vital))
        vitals_set(new, vital, MAX(old->value[vital], new->value[vital]));
}

static bool is_steady(const struct vitals *old, const struct vitals *new, double moved)
{
    double resident = (double)new->value[VITAL_RESIDENT];
    if (vitals_has(old, VITAL_RESIDENT))
        moved = fmax(moved, fabs(resident - (double)old->value[VITAL_RESIDENT]));
    return moved <= STEADY_SHARE * resident;
}

static void pass_ticks(struct merge *merge, uint64_t time_us)
{
    const struct process *process = merge->process;
    for (; merge->ticks < process->ticks.count; merge->ticks++) {
        const struct tick *tick = &process->ticks.items[merge->ticks];
        if (tick->end > (double)time_us / 1e6 + 1e-6)
            break;
        for (size_t i = 0; i < tick->change_count; i++) {
            const struct change *change = &process->changes.items[tick->first_change + i];
            merge->heap_moved += change_sign(change) * change->amount->bytes;
        }
    }
}

static void complete_from_own(struct merge *merge, struct vitals *reading)
{
    const struct vitals *own = &merge->last_own;
    pass_ticks(merge, reading->time_us);
    bool steady = is_steady(own, reading, fabs(merge->heap_moved));
    for (enum vital vital = VITAL_ALLOCATOR_USED; vital < VITAL_COUNT; vital++) {
        bool follows_heap = vital == VITAL_ALLOCATOR_USED || vital == VITAL_ALLOCATOR_FREE ||
                            vital == VITAL_MAPPINGS_RESIDENT || vital == VITAL_HUGE_PAGES ||
                            vital == VITAL_LAZILY_FREED;
        if (steady || !follows_heap)
            carry_over(own, reading, vital);
    }
    /* From outside, these are rounded down to the clock's ticks. */
    keep_at_least(own, reading, VITAL_USER_TIME);
    keep_at_least(own, reading, VITAL_SYSTEM_TIME);
}

static void complete_from_outside(const struct vitals *outside, struct vitals *reading)
{
    if (reading->time_us > outside->time_us + GAP_US && !is_steady(outside, reading, 0))
        return;
    carry_over(outside, reading, VITAL_HUGE_PAGES);
    keep_at_least(outside, reading, VITAL_LAZILY_FREED);
}

static void end_overrides(struct merge *merge, uint64_t time_us)
{
    if (merge->overrides)
        array_push(&merge->process->sightings,
                   (struct sighting){.time = (double)time_us / 1e6, .stack = NONE});
    merge->overrides = false;
}

/* One that lacks the memory, as under a new root, only lends its figures to those from outside. */
static void pass_own(struct merge *merge, uint64_t until_us)
{
    const struct process *process = merge->process;
    for (; merge->own < process->vitals.count; merge->own++) {
        struct vitals reading = process->vitals.items[merge->own];
        if (reading.time_us > until_us)
            break;
        pass_ticks(merge, reading.time_us);
        merge->heap_moved = 0;
        merge->last_own = reading;
        if (vitals_has(&reading, VITAL_MAPPINGS_RESIDENT))
            end_overrides(merge, reading.time_us);
        complete_from_outside(&merge->last_outside, &reading);
        if (vitals_has(&reading, VITAL_RESIDENT) || !merge->last_outside.present)
            array_push(&merge->vitals, reading);
    }
}

static bool fills_a_gap(const struct merge *merge)
{
    const struct process *process = merge->process;
    if (merge->own == process->vitals.count || !vitals_has(&merge->last_own, VITAL_RESIDENT))
        return true;
    const struct vitals *next = &process->vitals.items[merge->own];
    return !vitals_has(next, VITAL_RESIDENT) || next->time_us > merge->last_own.time_us + GAP_US;
}

static void add_sightings(struct merge *merge, uint64_t time_us, struct decoder *in)
{
    struct process *process = merge->process;
    merge->overrides = true;
    end_overrides(merge, time_us);
    while (has_more(in)) {
        uint64_t number = get_number(in), bytes = get_number(in), resident = get_number(in);
        if (in->failed || bytes == 0 || number >= process->numbered_stacks.count ||
            process->numbered_stacks.items[number] == NONE)
            continue;
        array_push(&process->sightings,
                   (struct sighting){(double)time_us / 1e6, process->numbered_stacks.items[number],
                                     true, (double)bytes, (double)resident});
        merge->overrides = true;
    }
}

static void add_reading(struct merge *merge, struct decoder *in)
{
    struct vitals reading = {.time_us = get_number(in)};
    for (uint64_t count = get_number(in); count > 0 && !in->failed; count--) {
        uint64_t vital = get_number(in), value = get_number(in);
        if (vital < VITAL_COUNT)
            vitals_set(&reading, vital, value);
    }
    struct process *process = merge->process;
    bool is_over = process->ending.kind != ENDING_NONE && process->ending.kind != ENDING_SIGNALED &&
                   (double)reading.time_us / 1e6 > process->duration;
    if (in->failed || is_over || reading.time_us < merge->last_outside.time_us)
        return;
    pass_own(merge, reading.time_us);
    merge->last_outside = reading;
    if (!fills_a_gap(merge))
        return;
    if (vitals_has(&reading, VITAL_MAPPINGS_RESIDENT))
        add_sightings(merge, reading.time_us, in);
    complete_from_own(merge, &reading);
    array_push(&merge->vitals, reading);
    process->duration = fmax(process->duration, (double)reading.time_us / 1e6);
}

static bool are_of(const struct process *process, struct decoder *in)
{
    struct record record;
    const char *start = process_fact(process, FACT_START);
    if (!start || !get_record(in, &record) || record.kind != RECORD_FACT)
        return false;
    get_text(&record.fields);
    return span_is(get_text(&record.fields), start);
}

/* Those before `middle` are in order of time, and so are the rest. */
static void merge_sightings(struct process *process, size_t middle)
{
    const struct sighting *items = process->sightings.items;
    size_t count = process->sightings.count, early = 0, late = middle;
    struct sighting *merged = xcalloc(count, sizeof *merged);
    for (size_t i = 0; i < count; i++) {
        bool takes_early =
            late == count || (early < middle && items[early].time <= items[late].time);
        merged[i] = items[takes_early ? early++ : late++];
    }
    free(process->sightings.items);
    process->sightings.items = merged;
    process->sightings.capacity = count;
}

void process_add_readings(struct process *process, const void *records, size_t size)
{
    struct decoder in = decoder_of(records, size);
    if (size == 0 || !are_of(process, &in))
        return;
    struct merge merge = {.process = process};
    size_t known_sightings = process->sightings.count;
    for (struct record record; get_record(&in, &record);) {
        if (record.kind == RECORD_OUTSIDE_READING)
            add_reading(&merge, &record.fields);
    }
    pass_own(&merge, UINT64_MAX);
    merge_sightings(process, known_sightings);
    process->vitals.count = 0;
    array_each(reading, &merge.vitals)
        array_push(&process->vitals, *reading);
    array_free(&merge.vitals);
}

void process_add_readings_beside(struct process *process)
{
    char *path = readings_path(process->path);
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct contents contents = {0};
    if (file >= 0) {
        if (read_descriptor(file, path, 2 * READINGS_LIMIT, &contents, &(struct error){0}))
            process_add_readings(process, contents.bytes, contents.size);
        close(file);
    }
    free(contents.bytes);
    free(path);
}
