/* The reader, on a real recording that is cut and flipped, and on ones that are made up. */
#include "report/base/file.h"
#include "report/input/recording.h"
#include "report/profile/coarsen.h"
#include "report/profile/view.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { SEED = 20240229, FLIPS = 4000, JOURNAL_SIZE = 4096 };

/* What a reading says. `digest` depends on every change and on their order. */
struct reading {
    bool opened, warned;
    double allocated, freed;
    uint64_t digest;
};

static struct reading read_bytes(const void *bytes, size_t size)
{
    /* An exact copy, so that ASan sees a read past the end. */
    void *copy = memcpy(xcalloc(size, 1), bytes, size);
    struct profile profile = {0};
    struct error error = {0};
    struct reading reading = {0};
    reading.opened =
        read_recording(&profile, &(struct source){"input", -1, copy, .size = size}, &error);
    reading.warned = profile.warnings.count > 0;
    assert_int_equal(profile.processes.count, reading.opened);
    assert_int_equal(error.message[0] == '\0', reading.opened);
    array_each(process, &profile.processes) {
        array_each(change, &process->changes) {
            *(change->kind == CHANGE_ALLOCATED ? &reading.allocated : &reading.freed) +=
                change->amount->bytes;
            reading.digest = (reading.digest * 31 + change->stack) * 31 + change->kind +
                             (change->size_class << 16) + (change->is_temporary << 24) +
                             hash_bytes(change->amount, sizeof *change->amount);
        }
    }
    profile_free(&profile);
    free(copy);
    return reading;
}

static struct contents real_recording(void)
{
    struct contents file;
    struct error error;
    assert_true(read_whole_file("tests/recordings/format-1.heapprof", 1 << 20, &file, &error));
    return file;
}

static void a_cut_anywhere_is_an_error_or_a_part_with_a_warning(void **state)
{
    (void)state;
    struct contents file = real_recording();
    struct reading whole = read_bytes(file.bytes, file.size);
    assert_true(whole.opened && !whole.warned && whole.allocated > 6e6);
    size_t parts = 0;
    /* Every length through the header and the blocks; the journal between them is mostly idle. */
    for (size_t size = 0; size < file.size;
         size += size < 600 || size + 2500 > file.size ? 1 : 61) {
        struct reading part = read_bytes(file.bytes, size);
        assert_true(part.opened ? part.warned : size < 600);
        assert_true(part.allocated <= whole.allocated && part.freed <= whole.freed);
        parts += part.allocated > 0 && part.allocated < whole.allocated;
    }
    assert_true(parts > 100);
    free(file.bytes);
}

/* Anywhere but in the idle part of the journal, which is most of a small file. */
static size_t random_place(const struct contents *file)
{
    const struct file_header *header = (const struct file_header *)file->bytes;
    struct commit commit;
    assert_true(unseal_commit(header->commit, &commit));
    size_t idle = header->journal_size - commit.length, place = lrand48() % (file->size - idle);
    return place < header->journal_offset + commit.length ? place : place + idle;
}

static void flipped_bytes_are_an_error_or_change_nothing(void **state)
{
    (void)state;
    struct contents file = real_recording();
    struct reading whole = read_bytes(file.bytes, file.size);
    char *copy = xcalloc(file.size, 1);
    size_t refused = 0;
    srand48(SEED);
    for (size_t i = 0; i < FLIPS; i++) {
        memcpy(copy, file.bytes, file.size);
        /* First each bit of the header, then up to three bytes anywhere. */
        if (i < 8 * sizeof(struct file_header))
            copy[i / 8] ^= (char)(1 << i % 8);
        for (size_t flips = i < 8 * sizeof(struct file_header) ? 0 : 1 + i % 3; flips > 0; flips--)
            copy[random_place(&file)] ^= (char)(1 + lrand48() % 255);
        bool also_cut = i % 7 == 6;
        struct reading reading = read_bytes(copy, also_cut ? lrand48() % file.size : file.size);
        if (reading.opened)
            assert_true(also_cut ? reading.warned : reading.digest == whole.digest);
        refused += !reading.opened;
    }
    assert_true(refused > FLIPS / 2);
    free(copy);
    free(file.bytes);
}

/* A recording whose records are all in its first journal. */
struct made_up {
    struct file_header header;
    uint8_t journal[JOURNAL_SIZE];
    uint32_t length;
};

#define ADD_RECORD(file, kind, ...) \
    add_record(file, kind, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void add_record(struct made_up *file, int kind, const uint64_t *numbers, size_t count)
{
    uint8_t *start = file->journal + file->length;
    struct encoder out = encoder_of(start, JOURNAL_SIZE - file->length);
    uint8_t *fields = record_begin(&out, kind);
    for (size_t i = 0; i < count; i++)
        put_number(&out, numbers[i]);
    record_end(&out, fields);
    uint32_t checksum = entry_checksum(1, file->length, start, out.at - start);
    put_bytes(&out, &checksum, sizeof checksum);
    file->length = out.at - file->journal;
}

static struct reading read_made_up(struct made_up *file, uint32_t epoch)
{
    size_t size = offsetof(struct made_up, length);
    file->header = (struct file_header){.major = FORMAT_MAJOR,
                                        .minor = FORMAT_MINOR + 1,
                                        .journal_offset = sizeof file->header,
                                        .journal_size = JOURNAL_SIZE,
                                        .commit = seal_commit((struct commit){epoch, file->length}),
                                        .first_block = seal_link((struct block_link){0}),
                                        .file_size = seal(size),
                                        .ending = seal_ending((struct ending){0})};
    memcpy(file->header.magic, FORMAT_MAGIC, sizeof file->header.magic);
    file->header.checksum = header_checksum(&file->header, "");
    return read_bytes(file, size);
}

static void what_a_later_minor_version_adds_is_skipped(void **state)
{
    (void)state;
    struct made_up file = {0};
    ADD_RECORD(&file, 99, 1, 2, 3);
    ADD_RECORD(&file, RECORD_STACK, HEAP_MALLOC, 0, 0, 0, 0, 0, /* new fields */ 7, 7);
    ADD_RECORD(&file, RECORD_STACK, HEAP_COUNT, 0, 0, 0, 0, 0);
    ADD_RECORD(&file, RECORD_VITALS, 5, VITAL_COUNT + 70, 1);
    ADD_RECORD(&file, RECORD_ROWS, 5, 1, CHANGE_ALLOCATED, 100, OBJECT_UNIT, 0, 0);
    ADD_RECORD(&file, RECORD_ROWS, 5, 2, CHANGE_ALLOCATED, 20, OBJECT_UNIT, 0, 0);
    ADD_RECORD(&file, RECORD_ROWS, 5, 1, CHANGE_COUNT, 3, OBJECT_UNIT, 0, 0);
    struct reading reading = read_made_up(&file, 1);
    assert_true(reading.opened && reading.allocated == 100 && reading.freed == 0);
}

static void a_reference_to_nothing_or_a_missing_block_is_damage(void **state)
{
    (void)state;
    struct made_up rows = {0}, stack = {0}, empty = {0};
    ADD_RECORD(&rows, RECORD_ROWS, 5, 1, CHANGE_ALLOCATED, 100, OBJECT_UNIT, 0, 0);
    assert_false(read_made_up(&rows, 1).opened);
    ADD_RECORD(&stack, RECORD_STACK, HEAP_MALLOC, 0, 0, 0, 0, UINT64_MAX, 1);
    assert_false(read_made_up(&stack, 1).opened);
    assert_true(read_made_up(&empty, 1).opened);
    assert_false(read_made_up(&empty, 2).opened);
}

static double total_of(const struct profile *profile, enum metric metric, const char *at)
{
    struct view view;
    struct error error;
    assert_true(view_open(&view, profile, &(struct selection){.metric = metric, .at = at}, &error));
    struct estimate *estimates = view_estimates(&view);
    double total = estimates[0].value;
    free(estimates);
    view_close(&view);
    return total;
}

static void coarsening_keeps_totals_marks_and_the_peak(void **state)
{
    (void)state;
    enum { TICKS = 5000, PEAK = 1234, MARK = 3001 };
    struct profile profile = {0};
    struct process *process = profile_add_process(&profile, "input", "heapprof");
    uint32_t stack = profile_add_stack(&profile, (struct stack){0});
    process->has = HAS_ALLOC | HAS_LIVE;
    array_push(&process->marks, (struct mark){MARK, "mark"});
    for (size_t i = 0; i < TICKS; i++) {
        array_push(&process->ticks,
                   (struct tick){i, i + 0.5, i, 1, i == MARK ? TICK_AT_MARK : TICK_DUE});
        bool frees = i > PEAK && i <= PEAK + 1000;
        process_add_change(
            &profile, process,
            (struct change){stack, .kind = frees ? change_freed(0, false) : CHANGE_ALLOCATED},
            (struct amount){.bytes = i <= PEAK + 1000 ? 10 : 1});
    }
    /* One that is read while it grows lies outside the profile. */
    struct process apart = process_copy(process);
    assert_true(profile_coarsen(&profile, &apart, 1));
    assert_true(profile_coarsen(&profile, process, 1));
    assert_int_equal(apart.ticks.count, process->ticks.count);
    process_free(&apart);
    assert_true(process->ticks.count < 40);
    assert_true(total_of(&profile, METRIC_PEAK, NULL) == 10 * (PEAK + 1));
    assert_true(total_of(&profile, METRIC_ALLOC, "mark") == 10 * (PEAK + 1) + MARK - (PEAK + 1001));
    assert_true(total_of(&profile, METRIC_LIVE, NULL) ==
                10 * (PEAK + 1 - 1000) + TICKS - (PEAK + 1001));
    profile_free(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_anywhere_is_an_error_or_a_part_with_a_warning),
        cmocka_unit_test(flipped_bytes_are_an_error_or_change_nothing),
        cmocka_unit_test(what_a_later_minor_version_adds_is_skipped),
        cmocka_unit_test(a_reference_to_nothing_or_a_missing_block_is_damage),
        cmocka_unit_test(coarsening_keeps_totals_marks_and_the_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
