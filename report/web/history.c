#include "report/web/history.h"

#include "report/analysis/statistics.h"
#include "report/base/progress.h"
#include "report/profile/lifetime.h"
#include "report/profile/residence.h"

#include <math.h>

/* The buckets are halved until the rows fit. Any series needs about two, however few there are. */
enum { USUAL_BUCKETS = 240, FEWEST_BUCKETS = 30, SPARE_ROWS = 400000 };

/* More buckets only serve a zoom, so they must cost little. */
enum { MOST_BUCKETS = 960, SPARE_ROWS_FOR_ZOOM = 40000 };

static const double LEAST_SPIKE_SHARE = 0.05;

struct series {
    uint32_t path;
    uint32_t last_bucket_plus_one : 31, is_absentee : 1;
    struct totals bucket;
    struct amount allocated, freed; /* in all the buckets before */
    double absent, packed_absent; /* of its live bytes, at the latest boundary and the one before */
};

struct old_free {
    uint32_t series, back;
    double bytes_variance, objects_variance;
};

struct builder {
    const struct view *view;
    const struct outline *outline;
    const uint32_t *paths;
    struct history history;
    uint32_t *series_plus_one; /* by the page's path */
    ARRAY(struct series) series;
    struct totals *held;          /* for each series, if there are several processes */
    ARRAY(uint32_t) absentees;    /* the series whose `absent` or `packed_absent` may not be 0 */
    struct residence *residences; /* for each of the view's processes, if all have one */
    struct packer *out;
    size_t row_count;

    uint32_t bucket; /* the open one, with what has changed in it */
    ARRAY(uint32_t) touched;
    ARRAY(struct old_free) old_frees;
};

/* Adds to `ends` the top and the foot of the highest spike within each `width` of time. */
static void add_spikes(const struct moments *moments, const double *trace, double width,
                       struct times *ends)
{
    const struct moment *items = moments->items;
    double peak = 0;
    for (size_t i = 0; i < moments->count; i++)
        peak = fmax(peak, trace[i]);
    for (size_t first = 0, next = 0; first < moments->count; first = next) {
        size_t top = next++;
        double cell = floor(items[first].end / width);
        for (; next < moments->count && floor(items[next].end / width) == cell; next++)
            top = trace[next] > trace[top] ? next : top;
        double sides = fmax(first > 0 ? trace[first - 1] : 0, trace[next - 1]);
        if (trace[top] > sides + LEAST_SPIKE_SHARE * peak && items[first].end > 0) {
            array_push(ends, items[top].end);
            array_push(ends, items[top - (top > first)].end);
        }
    }
}

/* An even grid, with each point moved back to the end of a moment, the exact times, and spikes. */
static void choose_boundaries(struct builder *builder, size_t buckets)
{
    const struct view *view = builder->view;
    struct times ends = {0};
    array_push(&ends, view->duration);
    array_each(time, &builder->outline->exact_times) {
        if (*time > 0 && *time < view->duration)
            array_push(&ends, *time);
    }
    add_spikes(&view->moments, builder->outline->trace, view->duration / buckets, &ends);
    join_moments(&view->moments, view->duration / buckets, &ends);
    array_push(&builder->history.times, 0.0);
    array_each(end, &ends)
        array_push(&builder->history.times, *end);
    array_free(&ends);
}

static uint32_t add_series(struct builder *builder, uint32_t own_path)
{
    uint32_t path = builder->paths[own_path];
    if (!builder->series_plus_one[path]) {
        array_push(&builder->series, (struct series){.path = path});
        builder->series_plus_one[path] = builder->series.count;
    }
    builder->history.series_plus_one[own_path] = builder->series_plus_one[path];
    return builder->series_plus_one[path];
}

static inline void touch_series(struct builder *builder, uint32_t index)
{
    struct series *series = &builder->series.items[index];
    if (series->last_bucket_plus_one != builder->bucket + 1)
        array_push(&builder->touched, index);
    series->last_bucket_plus_one = builder->bucket + 1;
}

static double share_before(const struct builder *builder, const struct moment *moment,
                           const struct change *change, uint32_t boundary)
{
    double lag = moment->start - builder->history.times.items[boundary];
    return boundary == 0 ? 0
                         : share_born_before(change_age_bucket(change->kind), lag,
                                             moment->end - moment->start);
}

/* The share of a free that may predate a boundary falls from 1 to 0 as the boundary moves back.
 * Each fall is put down to the bucket in which it happens. */
static void date_free(struct builder *builder, const struct moment *moment,
                      const struct change *change, uint32_t series)
{
    uint32_t boundary = builder->bucket;
    double share = share_before(builder, moment, change, boundary);
    for (uint32_t stride = MOST_BUCKETS; share == 1 && stride > 1; stride /= 2) {
        while (boundary > stride && share_before(builder, moment, change, boundary - stride) == 1)
            boundary -= stride;
    }
    for (; share > 0; boundary--) {
        double fall = share - share_before(builder, moment, change, boundary - 1);
        if (fall > 0)
            array_push(&builder->old_frees,
                       (struct old_free){series, builder->bucket - boundary + 1,
                                         fall * change->amount->bytes_variance,
                                         fall * change->amount->objects_variance});
        share = share_before(builder, moment, change, boundary - 1);
    }
}

static void add_moment(struct builder *builder, const struct moment *moment)
{
    const struct view *view = builder->view;
    bool is_held = builder->held && view_counts(view, moment, view->at);
    for (struct walk at = walk_of(view, moment); walk_next(&at);) {
        const struct change *change = at.change;
        uint32_t series =
            (builder->history.series_plus_one[at.path] ?: add_series(builder, at.path)) - 1;
        touch_series(builder, series);
        totals_add(&builder->series.items[series].bucket, change);
        if (is_held)
            totals_add(&builder->held[series], change);
        builder->history.has_objects |= change->amount->objects != 0;
        if (change->kind != CHANGE_ALLOCATED && change->amount->bytes_variance > 0)
            date_free(builder, moment, change, series);
    }
}

/* NULL if it has had no change. */
static struct series *series_of(const struct builder *builder, uint32_t process, uint32_t stack)
{
    uint32_t path = view_path_of(builder->view, process, stack);
    uint32_t index = path != NONE ? builder->series_plus_one[builder->paths[path]] : 0;
    return index ? &builder->series.items[index - 1] : NULL;
}

static void add_absent(struct builder *builder, uint32_t process, struct residence *residence,
                       double time)
{
    residence_advance(residence, time);
    array_each(place, &residence->doubtful) {
        const struct stack_residence *stack = &residence->stacks.items[*place];
        struct series *series =
            absent_bytes(stack) > 0 ? series_of(builder, process, stack->stack) : NULL;
        if (!series)
            continue;
        if (!series->is_absentee)
            array_push(&builder->absentees, series - builder->series.items);
        series->is_absentee = true;
        series->absent += absent_bytes(stack);
    }
}

static void forget_absent(struct builder *builder)
{
    array_each(index, &builder->absentees)
        builder->series.items[*index].absent = 0;
}

static void find_absent(struct builder *builder, double time)
{
    const struct view *view = builder->view;
    forget_absent(builder);
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct life *life = &view->lives[view->processes.items[i]];
        if (life->start <= time && !(life->exit && array_last(&life->moments)->end <= time))
            add_absent(builder, view->processes.items[i], &builder->residences[i],
                       time - life->start);
    }
    array_each(index, &builder->absentees) {
        const struct series *series = &builder->series.items[*index];
        if (round(series->absent) != series->packed_absent)
            touch_series(builder, *index);
    }
}

/* At the moments that add_moment() takes for what is held. */
static void find_absent_of_held(struct builder *builder)
{
    const struct view *view = builder->view;
    forget_absent(builder);
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        double time;
        if (!view_holds_process(view, *index, view->at, &time))
            continue;
        struct residence residence = residence_open(view->profile, process);
        add_absent(builder, *index, &residence, time);
        residence_close(&residence);
    }
}

static inline uint8_t *encode_measures(uint8_t *at, const struct series *series, enum metric metric,
                                       double unit)
{
    struct estimate allocated = amount_estimate(&series->bucket.allocated, metric);
    struct estimate freed = amount_estimate(&series->bucket.freed, metric);
    struct estimate live = live_estimate(amount_estimate(&series->allocated, metric),
                                         amount_estimate(&series->freed, metric));
    at = encode_signed(at, allocated.value * unit);
    at = encode_signed(at, (allocated.value - freed.value) * unit);
    at = encode_variance(at, allocated.variance);
    return encode_variance(at, live.variance);
}

/* All of it but the old frees. `gap` is its distance from the series of the row before. */
static void pack_row(struct packer *out, struct series *series, uint32_t gap)
{
    enum { ROW_FIELDS = 12 };
    amount_add(&series->allocated, &series->bucket.allocated);
    amount_add(&series->freed, &series->bucket.freed);
    double absent = series->is_absentee ? round(series->absent) : 0;
    uint8_t *at = encode_number(pack_room(out, ROW_FIELDS), gap);
    at = encode_measures(at, series, METRIC_ALLOC, 1);
    at = encode_measures(at, series, METRIC_ALLOC_COUNT, OBJECT_UNIT);
    at = encode_signed(at, series->bucket.temporary * OBJECT_UNIT);
    at = encode_variance(at, series->bucket.temporary_variance);
    at = encode_signed(at, absent - series->packed_absent);
    out->count = at - out->items;
    series->packed_absent = absent;
    /* To clear all of `bucket` at once, GCC would use a slow instruction. */
    series->bucket.allocated = series->bucket.freed = (struct amount){0};
    series->bucket.temporary = series->bucket.temporary_variance = 0;
}

static int compare_series(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int compare_old_frees(const void *left, const void *right)
{
    const struct old_free *a = left, *b = right;
    return a->series != b->series ? compare_series(&a->series, &b->series)
                                  : compare_series(&a->back, &b->back);
}

/* Packs the sorted old frees of one series, from `next` on. Returns where the others start. */
static size_t pack_old_frees(struct builder *builder, uint32_t series, size_t next)
{
    const struct old_free *items = builder->old_frees.items;
    size_t count = builder->old_frees.count;
    while (next < count && items[next].series == series) {
        struct old_free sum = items[next++];
        for (; next < count && compare_old_frees(&items[next], &sum) == 0; next++) {
            sum.bytes_variance += items[next].bytes_variance;
            sum.objects_variance += items[next].objects_variance;
        }
        pack_number(builder->out, sum.back);
        pack_variance(builder->out, sum.bytes_variance);
        pack_variance(builder->out, sum.objects_variance);
    }
    pack_number(builder->out, 0);
    return next;
}

/* Where many were touched, it is quicker to pick them out. */
static void sort_touched(struct builder *builder)
{
    enum { MANY = 16 };
    if (builder->touched.count < builder->series.count / MANY) {
        array_sort(&builder->touched, compare_series);
        return;
    }
    bool *is_touched = xcalloc(builder->series.count, sizeof *is_touched);
    array_each(index, &builder->touched)
        is_touched[*index] = true;
    for (uint32_t i = 0, next = 0; i < builder->series.count; i++)
        if (is_touched[i])
            builder->touched.items[next++] = i;
    free(is_touched);
}

static void close_bucket(struct builder *builder)
{
    sort_touched(builder);
    array_sort(&builder->old_frees, compare_old_frees);
    pack_number(builder->out, builder->touched.count);
    size_t next_old_free = 0;
    array_each(index, &builder->touched) {
        pack_row(builder->out, &builder->series.items[*index],
                 *index - (index > builder->touched.items ? index[-1] : 0));
        next_old_free = pack_old_frees(builder, *index, next_old_free);
    }
    builder->row_count += builder->touched.count;
    builder->touched.count = builder->old_frees.count = 0;
}

/* For each of the view's paths, the first that is the same on the page. The view's order is that of
 * the changes, so a table by these is read from start to end. The caller frees it. */
static uint32_t *first_twins(const struct view *view, const uint32_t *paths, size_t path_count)
{
    uint32_t *firsts = xcalloc(path_count, sizeof *firsts);
    uint32_t *twins = xcalloc(view->paths.count, sizeof *twins);
    for (uint32_t i = view->paths.count; i-- > 0;)
        firsts[paths[i]] = i;
    for (uint32_t i = 0; i < view->paths.count; i++)
        twins[i] = firsts[paths[i]];
    free(firsts);
    return twins;
}

/* Counts the rows that the changes make, which is far quicker than making them. */
static bool may_fit(const struct builder *builder, const uint32_t *twins, size_t spare_rows)
{
    const struct view *view = builder->view;
    uint32_t *last_buckets = xcalloc(view->paths.count, sizeof *last_buckets), bucket = 1;
    size_t rows = 0, series = 0;
    bool fits = true;
    array_each(moment, &view->moments) {
        for (; bucket < builder->history.times.count &&
               moment->end > builder->history.times.items[bucket];
             bucket++)
            fits &= rows <= 2 * series + spare_rows;
        if (!fits || bucket == builder->history.times.count)
            break;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            uint32_t *last = &last_buckets[twins[at.path]];
            series += *last == 0;
            rows += *last != bucket;
            *last = bucket;
        }
    }
    free(last_buckets);
    return fits && rows <= 2 * series + spare_rows;
}

/* Gives up once there are too many rows. */
static bool fill_buckets(struct builder *builder, size_t spare_rows)
{
    const struct view *view = builder->view;
    const double *times = builder->history.times.items;
    size_t next = 0;
    for (; builder->bucket + 1 < builder->history.times.count; builder->bucket++) {
        double end = times[builder->bucket + 1], start = end;
        for (; next < view->moments.count && view->moments.items[next].end <= end; next++) {
            progress_at(next, view->moments.count);
            start = fmin(start, view->moments.items[next].start);
            add_moment(builder, &view->moments.items[next]);
        }
        array_push(&builder->history.starts, fmax(start, times[builder->bucket]));
        if (builder->residences)
            find_absent(builder, end);
        close_bucket(builder);
        if (builder->row_count > 2 * builder->series.count + spare_rows)
            return false;
    }
    return true;
}

/* Goes before the rows, which begin at `start`. */
static void pack_series(struct builder *builder, size_t start)
{
    struct packer head = {0}, *out = &head;
    pack_number(out, builder->series.count);
    array_each(series, &builder->series) {
        pack_number(out, series->path);
        for (int counts = 0; counts < 2 && builder->view->processes.count > 1; counts++) {
            struct estimate held = totals_estimate(&builder->held[series - builder->series.items],
                                                   counts ? METRIC_LIVE_COUNT : METRIC_LIVE);
            pack_signed(out, held.value * (counts ? OBJECT_UNIT : 1));
            pack_variance(out, held.variance);
        }
        if (builder->view->processes.count > 1)
            pack_signed(out, series->absent);
    }
    pack_number(out, builder->row_count);
    pack_before(builder->out, start, &head);
    array_free(&head);
}

/* All but the history. */
static void builder_free(struct builder *builder)
{
    free(builder->series_plus_one);
    for (size_t i = 0; builder->residences && i < builder->view->processes.count; i++)
        residence_close(&builder->residences[i]);
    free(builder->residences);
    array_free(&builder->series);
    free(builder->held);
    array_free(&builder->absentees);
    array_free(&builder->touched);
    array_free(&builder->old_frees);
}

static struct residence *open_residences(const struct view *view)
{
    array_each(index, &view->processes) {
        if (!process_has_residence(view_process(view, *index)))
            return NULL;
    }
    struct residence *residences = xcalloc(view->processes.count, sizeof *residences);
    for (size_t i = 0; i < view->processes.count; i++)
        residences[i] = residence_open(view->profile, selected_process(view, i));
    return residences;
}

struct history history_pack(struct packer *out, const struct view *view,
                            const struct outline *outline, const uint32_t *paths, size_t path_count,
                            size_t peers)
{
    PROGRESS("Packing the timeline");
    size_t start = out->count;
    uint32_t *twins = first_twins(view, paths, path_count);
    for (size_t buckets = MOST_BUCKETS;; buckets /= 2) {
        struct builder builder = {.view = view, .outline = outline, .paths = paths, .out = out};
        out->count = start;
        builder.series_plus_one = xcalloc(path_count, sizeof *builder.series_plus_one);
        builder.history.series_plus_one = xcalloc(view->paths.count, sizeof(uint32_t));
        builder.residences = open_residences(view);
        builder.history.has_residence = builder.residences;
        choose_boundaries(&builder, buckets);
        if (view->processes.count > 1)
            builder.held = xcalloc(view->paths.count, sizeof *builder.held);
        size_t spare_rows = (buckets > USUAL_BUCKETS ? SPARE_ROWS_FOR_ZOOM : SPARE_ROWS) / peers;
        bool fits = buckets <= FEWEST_BUCKETS ? fill_buckets(&builder, SIZE_MAX / 2)
                                              : may_fit(&builder, twins, spare_rows) &&
                                                    fill_buckets(&builder, spare_rows);
        if (fits && builder.residences && view->processes.count > 1)
            find_absent_of_held(&builder);
        if (fits)
            pack_series(&builder, start);
        builder_free(&builder);
        if (fits) {
            free(twins);
            return builder.history;
        }
        history_free(&builder.history);
    }
}

void history_add_old_frees(struct amount *sums, const struct view *view, const uint32_t *paths,
                           double until, double age, double sign)
{
    array_each(moment, &view->moments) {
        for (struct walk at = walk_of(view, moment); moment->end <= until && walk_next(&at);) {
            if (at.change->kind == CHANGE_ALLOCATED)
                continue;
            double share = sign * share_born_before(change_age_bucket(at.change->kind), 0, age);
            sums[paths[at.path]].bytes_variance += share * at.change->amount->bytes_variance;
            sums[paths[at.path]].objects_variance += share * at.change->amount->objects_variance;
        }
    }
}

void history_free(struct history *history)
{
    array_free(&history->times);
    array_free(&history->starts);
    free(history->series_plus_one);
}
