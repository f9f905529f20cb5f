#include "preload/record/merger.h"

#include "format/births.h"
#include "format/sizes.h"
#include "preload/base/compiler.h"
#include "preload/base/hash.h"
#include "preload/base/pages.h"

enum { FEWEST_BUCKETS = 2048 };

struct sum {
    struct row row;
    uint64_t kind;       /* what its rows share, beside their stack */
    uint64_t block_size; /* of its first row */
    uint32_t next;
};

struct merger *merger_new(size_t rows, size_t reserved_rows, size_t block_size, join_policy *joins)
{
    struct merger *merger = pages_get(sizeof *merger);
    if (!merger)
        return NULL;
    merger->joins = joins;
    merger->output_target = block_size;
    merger->bucket_count = FEWEST_BUCKETS;
    while (merger->bucket_count < rows)
        merger->bucket_count *= 2;
    merger->buckets = pages_get(merger->bucket_count * sizeof *merger->buckets);
    if (merger->buckets &&
        pages_reserve(&merger->sums, &merger->sum_capacity, reserved_rows, sizeof *merger->sums))
        return merger;
    merger_release(merger);
    return NULL;
}

void merger_release(struct merger *merger)
{
    pages_release(merger->sums, merger->sum_capacity * sizeof *merger->sums);
    pages_release(merger->buckets, merger->bucket_count * sizeof *merger->buckets);
    pages_release(merger, sizeof *merger);
}

void merger_begin_block(struct merger *merger)
{
    merger->output_size = 0;
    merger->block = (struct block){.tick_start = merger->tick_start};
}

static uint32_t *bucket_of(const struct merger *merger, uint32_t stack, uint64_t kind)
{
    return &merger->buckets[(stack + fibonacci_hash(kind, 32)) & (merger->bucket_count - 1)];
}

static bool add_row(struct merger *merger, const struct row *row)
{
    enum { CLASS_SHIFT = 56 };
    uint64_t size = (uint32_t)row->change < CHANGE_COUNT ? weight_block_size(&row->weight) : 0;
    uint64_t kind = (row->change & ~CHANGE_MIXED_SIZES) | (uint64_t)size_class_of(size)
                                                              << CLASS_SHIFT;
    uint32_t *bucket = bucket_of(merger, row->stack, kind);
    for (uint32_t link = *bucket; link; link = merger->sums[link - 1].next) {
        struct sum *sum = &merger->sums[link - 1];
        if (sum->kind == kind && sum->row.stack == row->stack) {
            sum->row.change |= sum->block_size == size ? row->change : CHANGE_MIXED_SIZES;
            sum->row.weight.bytes += row->weight.bytes;
            sum->row.weight.objects += row->weight.objects;
            sum->row.weight.bytes_variance += row->weight.bytes_variance;
            sum->row.weight.objects_variance += row->weight.objects_variance;
            return true;
        }
    }
    if (!pages_reserve(&merger->sums, &merger->sum_capacity, merger->sum_count + 1,
                       sizeof *merger->sums))
        return false;
    merger->sums[merger->sum_count++] = (struct sum){*row, kind, size, *bucket};
    *bucket = merger->sum_count;
    return true;
}

/* Returns false if the birth now lies in the tick of the free, and so needs no row. */
static bool coarsen_birth(const struct merger *merger, struct row *row)
{
    struct cohort cohort = change_cohort(row->change);
    struct cohort tick = cohort_around(merger->tick_start, merger->joined_bits(merger->tick_start));
    row->change = change_born_in(cohort_widened(cohort, merger->joined_bits(cohort_end(cohort))));
    return cohort.start < tick.start;
}

static bool add_rows(struct merger *merger, struct decoder fields)
{
    merger->reached = decode_number(&fields.at);
    merger->has_rows = true;
    while (fields.at < fields.end) {
        struct row row = decode_row(&fields.at);
        if (unlikely(change_is_birth(row.change)) && merger->joined_bits &&
            !coarsen_birth(merger, &row))
            continue;
        if (!add_row(merger, &row))
            return false;
    }
    return true;
}

static void copy_out(struct merger *merger, const void *record, size_t size)
{
    memcpy(merger->output + merger->output_size, record, size);
    merger->output_size += size;
}

static bool is_full(const struct merger *merger)
{
    return merger->output_size >= merger->output_target;
}

/* Puts out as much of the summed tick as the block takes. */
static void drain(struct merger *merger)
{
    struct encoder out = encoder_of(merger->output + merger->output_size,
                                    sizeof merger->output - merger->output_size);
    uint8_t *fields = record_begin(&out, RECORD_ROWS);
    put_number(&out, merger->reached);
    while (merger->drained < merger->sum_count && out.at < merger->output + merger->output_target) {
        const struct sum *sum = &merger->sums[merger->drained++];
        put_row(&out, &sum->row);
        *bucket_of(merger, sum->row.stack, sum->kind) = 0;
    }
    record_end(&out, fields);
    merger->output_size = out.at - merger->output;

    merger->draining = merger->drained < merger->sum_count;
    if (merger->draining)
        return;
    copy_out(merger, merger->vitals, merger->vitals_size);
    copy_out(merger, merger->shortage, merger->shortage_size);
    merger->vitals_size = merger->shortage_size = merger->sum_count = merger->drained = 0;
    merger->has_rows = false;
}

/* Returns false if the tick before must go out first. */
static bool take_tick(struct merger *merger, struct record record)
{
    uint64_t start = get_number(&record.fields);
    if (merger->joins(merger->tick_start, start, (enum tick_cause)get_number(&record.fields)))
        return true;
    if (merger->has_rows || merger->vitals_size > 0 || merger->shortage_size > 0) {
        merger->draining = true;
        return false;
    }
    copy_out(merger, record.whole.start, record.whole.size);
    merger->tick_start = merger->reached = start;
    merger->block.starts_a_tick = true;
    merger->ticks_started++;
    return true;
}

enum merge_result merger_take(struct merger *merger, struct decoder *records, size_t gap)
{
    while (!is_full(merger)) {
        if (unlikely(merger->draining)) {
            drain(merger);
            continue;
        }
        struct decoder rest = *records;
        struct record record;
        if (!get_record(&rest, &record))
            return MERGE_DONE;
        if (likely(record.kind == RECORD_ROWS)) {
            if (!add_rows(merger, record.fields))
                return MERGE_NO_MEMORY;
        } else if (record.kind == RECORD_TICK) {
            if (!take_tick(merger, record))
                continue;
        } else if (record.kind == RECORD_VITALS && record.whole.size <= sizeof merger->vitals) {
            memcpy(merger->vitals, record.whole.start, merger->vitals_size = record.whole.size);
        } else if (record.kind == RECORD_SHORTAGE && record.whole.size <= sizeof merger->shortage) {
            memcpy(merger->shortage, record.whole.start, merger->shortage_size = record.whole.size);
        } else if (record.whole.size <= RECORD_LIMIT) {
            copy_out(merger, record.whole.start, record.whole.size);
        }
        records->at = rest.at + gap;
    }
    return MERGE_BLOCK_FULL;
}

enum merge_result merger_finish(struct merger *merger)
{
    merger->reached = GREATER(merger->reached, merger->tick_start);
    drain(merger);
    return merger->draining ? MERGE_BLOCK_FULL : MERGE_DONE;
}
