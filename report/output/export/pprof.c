/* Chooses a profile's columns, samples and labels, and fits them to the limits. */
#include "report/output/export/pprof.h"

#include "report/base/gzip.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/output/export/pprof_message.h"
#include "report/output/file.h"
#include "report/output/labels.h"

#include <math.h>

enum { MAX_SERIES_VALUE_SIZE = 1000 };

enum figure {
    ALLOC_OBJECTS,
    ALLOC_BYTES,
    LIVE_OBJECTS,
    LIVE_BYTES,
    RESIDENT_BYTES,
    TEMPORARY_OBJECTS,
    FIGURE_COUNT
};

static const struct {
    struct pprof_column column;
    enum metric metric;
    unsigned needs;
} FIGURES[FIGURE_COUNT] = {
    {{"alloc_objects", "count"}, METRIC_ALLOC_COUNT, HAS_ALLOC},
    {{"alloc_space", "bytes"}, METRIC_ALLOC, HAS_ALLOC},
    {{"inuse_objects", "count"}, METRIC_LIVE_COUNT, HAS_LIVE},
    {{"inuse_space", "bytes"}, METRIC_LIVE, HAS_LIVE},
    {{"resident_space", "bytes"}, METRIC_RESIDENT, HAS_LIVE},
    {{"temporary_objects", "count"}, METRIC_TEMPORARY, HAS_ALLOC},
};

struct sample {
    uint32_t path;
    uint32_t process; /* whose tags it carries, or NONE for those that all share */
    double figures[FIGURE_COUNT];
    double share; /* its largest part of any total */
};

struct encoding {
    const struct view *view;
    const struct pprof_options *options;
    struct pprof_header header;
    enum figure figure_of_column[PPROF_MAX_COLUMNS];
    ARRAY(struct pair) shared_tags;
    bool tags_differ;
    ARRAY(struct sample) samples;
    ARRAY(struct pair) labels; /* of the sample being added */
    struct strings label_texts;
};

static int64_t whole(double value)
{
    return llround(fmax(-0x1p62, fmin(0x1p62, value)));
}

static void add_column(struct encoding *encoding, struct pprof_column column, enum figure figure)
{
    struct pprof_header *header = &encoding->header;
    encoding->figure_of_column[header->column_count] = figure;
    header->columns[header->column_count++] = column;
    if (FIGURES[figure].metric == encoding->view->metric)
        header->default_column = column.name;
}

static void choose_columns(struct encoding *encoding)
{
    const struct view *view = encoding->view;
    struct pprof_header *header = &encoding->header;
    unsigned has = view->processes.count == 0 ? HAS_ALLOC | HAS_LIVE : 0;
    bool unitless = view->processes.count > 0, without_counts = view->processes.count > 0;
    for (size_t i = 0; i < view->processes.count; i++) {
        has |= selected_process(view, i)->has;
        unitless &= selected_process(view, i)->unitless;
        without_counts &= selected_process(view, i)->without_counts;
        header->period = whole(fmax(header->period, selected_process(view, i)->interval));
    }
    header->default_column = ""; /* readers then take the last, which suits the peak */
    header->period_column = (struct pprof_column){"space", "bytes"};
    if (unitless) {
        header->period_column = (struct pprof_column){"samples", "count"};
        add_column(encoding, header->period_column, ALLOC_BYTES);
        return;
    }
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        bool is_count = metric_is_count(FIGURES[figure].metric);
        bool is_wanted = figure <= LIVE_BYTES || FIGURES[figure].metric == view->metric;
        if (is_wanted && has & FIGURES[figure].needs && !(is_count && without_counts))
            add_column(encoding, FIGURES[figure].column, figure);
    }
}

static void set_times(struct encoding *encoding)
{
    const struct pprof_options *options = encoding->options;
    double from = options->totals ? fmax(options->from, 0) : 0;
    double to = options->totals ? options->to : encoding->view->at;
    if (encoding->view->origin > 0)
        encoding->header.start_ns = whole((encoding->view->origin + from) * 1e9);
    encoding->header.duration_ns = whole(fmax(to - from, 0) * 1e9);
}

static void find_shared_tags(struct encoding *encoding)
{
    const struct view *view = encoding->view;
    if (encoding->options->without_tags || view->processes.count == 0)
        return;
    array_each(tag, &selected_process(view, 0)->tags) {
        bool shared = true;
        for (size_t i = 0; shared && i < view->processes.count; i++) {
            const char *value = process_tag(selected_process(view, i), tag->key);
            shared = value && strcmp(value, tag->value) == 0;
        }
        if (shared)
            array_push(&encoding->shared_tags, *tag);
    }
    for (size_t i = 0; i < view->processes.count; i++)
        encoding->tags_differ |=
            selected_process(view, i)->tags.count > encoding->shared_tags.count;
}

static void add_samples(struct encoding *encoding, uint32_t process, const struct totals *totals,
                        const struct totals *allocations)
{
    for (uint32_t path = 0; path < encoding->view->paths.count; path++) {
        struct sample sample = {.path = path, .process = process};
        bool empty = true;
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
            const struct totals *source = FIGURES[figure].needs == HAS_ALLOC ? allocations : totals;
            sample.figures[figure] = totals_estimate(&source[path], FIGURES[figure].metric).value;
            empty &= sample.figures[figure] == 0;
        }
        if (!empty)
            array_push(&encoding->samples, sample);
    }
}

static void add_samples_of(struct encoding *encoding, uint32_t process)
{
    struct totals *totals = view_totals(encoding->view, process, encoding->view->at);
    add_samples(encoding, process, totals, totals);
    free(totals);
}

static void collect_samples(struct encoding *encoding)
{
    const struct pprof_options *options = encoding->options;
    if (options->totals) {
        add_samples(encoding, NONE, options->totals,
                    options->allocations ? options->allocations : options->totals);
    } else if (encoding->tags_differ) {
        array_each(process, &encoding->view->processes)
            add_samples_of(encoding, *process);
    } else {
        add_samples_of(encoding, NONE);
    }
}

static int by_falling_share(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    if (a->path != b->path)
        return a->path < b->path ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

/* By share and not by bytes, or the allocations of a long run would crowd out what is live. */
static void sort_samples(struct encoding *encoding)
{
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        double total = 0;
        array_each(sample, &encoding->samples)
            total += fabs(sample->figures[figure]);
        array_each(sample, &encoding->samples)
            sample->share = fmax(sample->share, total ? fabs(sample->figures[figure]) / total : 0);
    }
    array_sort(&encoding->samples, by_falling_share);
}

static const char *series_key(struct encoding *encoding, const char *key)
{
    char *text = label_key(key);
    key = strings_add(&encoding->label_texts, text);
    free(text);
    return key;
}

static const char *series_value(struct encoding *encoding, const char *value)
{
    char *text = text_valid_utf8(value);
    size_t size = strnlen(text, MAX_SERIES_VALUE_SIZE);
    while ((text[size] & 0xc0) == 0x80) /* inside a character */
        size--;
    value = strings_add_sized(&encoding->label_texts, text, size);
    free(text);
    return value;
}

/* A later value of one key replaces the earlier. */
static void set_label(struct encoding *encoding, const char *key, const char *value)
{
    if (key[0] == '\0' || value[0] == '\0')
        return;
    if (encoding->options->for_series) {
        key = series_key(encoding, key);
        value = series_value(encoding, value);
    }
    array_each(label, &encoding->labels) {
        if (strcmp(label->key, key) == 0) {
            label->value = value;
            return;
        }
    }
    size_t limit = encoding->options->limits.labels;
    if (limit == 0 || encoding->labels.count < limit)
        array_push(&encoding->labels, (struct pair){key, value});
}

static void set_stack_labels(struct encoding *encoding, const struct stack *stack)
{
    struct span key, value;
    for (const char *rest = stack->labels; take_label(&rest, &key, &value);) {
        set_label(encoding, strings_add_sized(&encoding->label_texts, key.start, key.size),
                  strings_add_sized(&encoding->label_texts, value.start, value.size));
    }
    if (!encoding->options->for_series) {
        set_label(encoding, "thread", stack->thread);
        set_label(encoding, "type", stack->type);
    }
}

static void choose_labels(struct encoding *encoding, const struct sample *sample)
{
    const struct profile *profile = encoding->view->profile;
    const struct stack *stack = NULL;
    encoding->labels.count = 0;
    if (sample->path != NONE) {
        stack = path_stack(encoding->view, sample->path);
        set_label(encoding, "heap", heap_name(stack->heap));
    }
    array_each(tag, &encoding->shared_tags)
        set_label(encoding, tag->key, tag->value);
    if (sample->process != NONE) {
        array_each(tag, &profile->processes.items[sample->process].tags)
            set_label(encoding, tag->key, tag->value);
    }
    if (stack)
        set_stack_labels(encoding, stack);
}

static void put_sample(struct encoding *encoding, struct pprof_message *message,
                       const struct sample *sample, double *carried)
{
    int64_t values[PPROF_MAX_COLUMNS];
    for (size_t i = 0; i < encoding->header.column_count; i++) {
        double figure = sample->figures[encoding->figure_of_column[i]];
        /* Halves go up, since llround would take the carried -0.5 of an empty figure to -1. */
        values[i] = whole(floor(figure + carried[i] + 0.5));
        if (!encoding->options->for_scraper)
            carried[i] += figure - values[i];
    }
    choose_labels(encoding, sample);
    pprof_message_add(message, sample->path, values, encoding->labels.items,
                      encoding->labels.count);
}

/* Encodes the first `kept` samples, and the sum of the rest as one more. */
static uint8_t *encode_samples(struct encoding *encoding, size_t kept, size_t *size)
{
    struct pprof_message *message =
        pprof_message_new(encoding->view, &encoding->header, encoding->options->limits.frames);
    struct sample other = {.path = NONE, .process = NONE};
    double carried[PPROF_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < kept; i++)
        put_sample(encoding, message, &encoding->samples.items[i], carried);
    for (size_t i = kept; i < encoding->samples.count; i++) {
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            other.figures[figure] += encoding->samples.items[i].figures[figure];
    }
    if (kept < encoding->samples.count)
        put_sample(encoding, message, &other, carried);
    uint8_t *bytes = pprof_message_pack(message, size);
    pprof_message_free(message);
    return bytes;
}

static uint8_t *encode_within_limits(struct encoding *encoding, size_t *size)
{
    const double margin = 0.95; /* the size falls more slowly than the number of samples */
    struct pprof_limits limits = encoding->options->limits;
    size_t kept = encoding->samples.count;
    if (limits.samples > 0 && kept > limits.samples)
        kept = limits.samples - 1;
    for (;;) {
        uint8_t *bytes = encode_samples(encoding, kept, size);
        if (limits.bytes == 0 || *size <= limits.bytes || kept == 0)
            return bytes;
        free(bytes);
        /* At most by half, since one huge stack near the end may be all that is wrong. */
        kept *= fmax(0.5, margin * limits.bytes / *size);
    }
}

uint8_t *pprof_encode(const struct view *view, const struct pprof_options *options, size_t *size)
{
    PROGRESS("Encoding");
    struct encoding encoding = {.view = view, .options = options};
    choose_columns(&encoding);
    set_times(&encoding);
    find_shared_tags(&encoding);
    collect_samples(&encoding);
    sort_samples(&encoding);
    uint8_t *bytes = encode_within_limits(&encoding, size);
    array_free(&encoding.shared_tags);
    array_free(&encoding.samples);
    array_free(&encoding.labels);
    strings_free(&encoding.label_texts);
    if (!options->gzip)
        return bytes;
    uint8_t *packed = gzip_compress(bytes, *size, OUTPUT_SIGNATURE, size);
    free(bytes);
    return packed;
}
