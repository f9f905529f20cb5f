/* The options of the pprof encoder that only push and serve use. */
#include "pprof.pb-c.h"
#include "report/input/import.h"
#include "report/output/export/pprof.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum { STACKS = 1000, ALLOC_OBJECTS = 0, ALLOC_BYTES = 1, LIVE_BYTES = 3 };

/* Stack i is main;a;b;c;site_i, and allocated i blocks of 10 bytes. Only site_1's block is live. */
static const int64_t ALL_BYTES = 10 * STACKS * (STACKS + 1) / 2;

static struct profile profile;
static struct view view;
static Pprof__Profile *message;
static size_t encoded_size;

static int open_view(void **state)
{
    (void)state;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("heap profile: 0: 0 [0: 0] @ heapprofile\n", out);
    for (int i = 1; i <= STACKS; i++) {
        fprintf(out, "%d: %d [%d: %d] @\n# 0x1 site_%d+0x1\n", i == 1, 10 * (i == 1), i, 10 * i, i);
        fputs("# 0x1 c+0x1\n# 0x1 b+0x1\n# 0x1 a+0x1\n# 0x1 main+0x1\n", out);
    }
    fclose(out);
    struct error error;
    assert_true(import_bytes(&profile, "input", text, size, &error));
    free(text);
    array_push(&profile.processes.items[0].tags, (struct pair){"9 app.kubernetes.io/name", "shop"});
    array_push(&profile.processes.items[0].tags, (struct pair){"zone", "a"});
    assert_true(view_open(&view, &profile, &(struct selection){0}, &error));
    return 0;
}

static int close_view(void **state)
{
    (void)state;
    pprof__profile__free_unpacked(message, NULL);
    view_close(&view);
    profile_free(&profile);
    return 0;
}

static void encode(struct pprof_options options)
{
    pprof__profile__free_unpacked(message, NULL);
    uint8_t *bytes = pprof_encode(&view, &options, &encoded_size);
    message = pprof__profile__unpack(NULL, encoded_size, bytes);
    free(bytes);
    assert_non_null(message);
}

static int64_t total_of(size_t column)
{
    int64_t total = 0;
    for (size_t i = 0; i < message->n_samples; i++)
        total += message->samples[i]->values[column];
    return total;
}

static bool text_is(int64_t index, const char *text)
{
    ProtobufCBinaryData held = message->strings[index];
    return held.len == strlen(text) && memcmp(held.data, text, held.len) == 0;
}

static bool frame_is(const Pprof__Sample *sample, size_t depth, const char *name)
{
    const Pprof__Location *location = message->locations[sample->location_ids[depth] - 1];
    return text_is(message->functions[location->lines[0]->function_id - 1]->name, name);
}

static bool has_leaf(const char *name)
{
    for (size_t i = 0; i < message->n_samples; i++) {
        if (frame_is(message->samples[i], 0, name))
            return true;
    }
    return false;
}

static void a_limit_on_samples_folds_the_smallest_but_keeps_what_is_live(void **state)
{
    (void)state;
    encode((struct pprof_options){.limits.samples = 10});
    assert_int_equal(message->n_samples, 10);
    assert_int_equal(total_of(ALLOC_BYTES), ALL_BYTES);
    assert_true(has_leaf("site_1") && has_leaf("site_993") && has_leaf("[other]"));
    assert_false(has_leaf("site_992"));

    encode((struct pprof_options){.limits.samples = STACKS});
    assert_false(has_leaf("[other]"));
}

static void a_limit_on_bytes_is_met_without_waste(void **state)
{
    (void)state;
    for (size_t limit = 2000; limit < 60000; limit *= 3) {
        encode((struct pprof_options){.limits.bytes = limit});
        assert_in_range(encoded_size, limit / 2, limit);
        assert_int_equal(total_of(ALLOC_BYTES), ALL_BYTES);
        assert_int_equal(total_of(LIVE_BYTES), 10);
    }
}

static void a_limit_on_frames_cuts_the_root_end(void **state)
{
    (void)state;
    encode((struct pprof_options){.limits.frames = 3});
    const Pprof__Sample *sample = message->samples[0];
    assert_int_equal(sample->n_location_ids, 3);
    assert_true(frame_is(sample, 0, "site_1") && frame_is(sample, 1, "c") &&
                frame_is(sample, 2, "[cut]"));

    encode((struct pprof_options){.limits.frames = 5});
    assert_true(frame_is(message->samples[0], 4, "main"));
}

static void allocations_can_come_from_a_range_of_time(void **state)
{
    (void)state;
    struct totals *totals = view_totals(&view, NONE, view.at);
    struct totals *recent = xcalloc(view.paths.count, sizeof *recent);
    recent[5].allocated.bytes = 70;
    encode((struct pprof_options){.totals = totals, .allocations = recent, .from = 2, .to = 5});
    assert_int_equal(message->n_samples, 2);
    assert_int_equal(total_of(ALLOC_BYTES), 70);
    assert_int_equal(total_of(LIVE_BYTES), 10);
    assert_int_equal(message->duration_ns, 3000000000);
    free(totals);
    free(recent);
}

static void fractions_are_carried_except_for_a_scraper(void **state)
{
    (void)state;
    struct totals *totals = xcalloc(view.paths.count, sizeof *totals);
    for (size_t i = 0; i < STACKS; i++)
        totals[i].allocated.objects = 1.25;
    encode((struct pprof_options){.totals = totals});
    assert_int_equal(total_of(ALLOC_OBJECTS), 1250);
    encode((struct pprof_options){.totals = totals, .for_scraper = true});
    assert_int_equal(total_of(ALLOC_OBJECTS), 1000);
    free(totals);
}

static void labels_can_be_fitted_to_a_series(void **state)
{
    (void)state;
    encode((struct pprof_options){.for_series = true, .limits.labels = 2});
    const Pprof__Sample *sample = message->samples[0];
    assert_int_equal(sample->n_labels, 2);
    assert_true(text_is(sample->labels[0]->key, "heap"));
    assert_true(text_is(sample->labels[1]->key, "tag_9_app_kubernetes_io_name"));

    encode((struct pprof_options){.without_tags = true});
    assert_int_equal(message->samples[0]->n_labels, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_on_samples_folds_the_smallest_but_keeps_what_is_live),
        cmocka_unit_test(a_limit_on_bytes_is_met_without_waste),
        cmocka_unit_test(a_limit_on_frames_cuts_the_root_end),
        cmocka_unit_test(allocations_can_come_from_a_range_of_time),
        cmocka_unit_test(fractions_are_carried_except_for_a_scraper),
        cmocka_unit_test(labels_can_be_fitted_to_a_series),
    };
    return cmocka_run_group_tests(tests, open_view, close_view);
}
