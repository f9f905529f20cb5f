#include "report/web/comparisons.h"

#include "report/base/progress.h"
#include "report/output/json.h"
#include "report/output/results/analysis_text.h"
#include "report/output/results/diff_text.h"
#include "report/web/findings.h"

/* The page's number for each of a view's paths. The caller frees it. */
static uint32_t *number_paths(const struct view *view, struct numbered_view whole)
{
    uint32_t *numbers = xcalloc(view->paths.count, sizeof *numbers);
    array_each(moment, &view->moments) {
        for (struct walk at = walk_of(view, moment); walk_next(&at);)
            numbers[at.path] =
                whole.paths[view_path_of(whole.view, moment->process, at.change->stack)];
    }
    return numbers;
}

/* The page's number for each of the diff's paths. The caller frees it. */
static uint32_t *number_changes(const struct diff *diff, const struct numbered_view sides[2])
{
    uint32_t *older = number_paths(diff->older, sides[0]);
    uint32_t *newer = number_paths(diff->newer, sides[1]);
    uint32_t *numbers = xcalloc(diff->paths.count, sizeof *numbers);
    array_each(change, &diff->paths)
        numbers[change - diff->paths.items] =
            (change->view == diff->newer ? newer : older)[change->path];
    free(older);
    free(newer);
    return numbers;
}

enum column {
    PATH,
    CHANGED,
    BEFORE,
    BEFORE_VARIANCE,
    AFTER,
    AFTER_VARIANCE,
    BYTES,
    OBJECTS,
    COLUMN_COUNT
};

static void pack_change(struct packer *columns, const struct diff *diff, uint32_t index)
{
    const struct sides *sides = &diff->sides.items[index];
    pack_number(&columns[CHANGED], diff->paths.items[index].change != 0);
    pack_signed(&columns[BEFORE], sides->before.value * OBJECT_UNIT);
    pack_variance(&columns[BEFORE_VARIANCE], sides->before.variance);
    pack_signed(&columns[AFTER], sides->after.value * OBJECT_UNIT);
    pack_variance(&columns[AFTER_VARIANCE], sides->after.variance);
    pack_signed(&columns[BYTES], diff->same_run ? sides->died : sides->bytes);
    pack_signed(&columns[OBJECTS], diff->same_run ? 0 : sides->objects * OBJECT_UNIT);
}

/* Frees the column. */
static void pack_column(struct packer *out, struct map *known, struct packer *column)
{
    bool is_new;
    uint32_t index = map_intern(known, column->items ?: (uint8_t *)"", column->count, &is_new);
    pack_number(out, is_new ? 0 : index + 1);
    if (is_new)
        pack_text(out, column);
    array_free(column);
}

static int by_number(const void *left, const void *right, void *numbers)
{
    uint32_t a = ((uint32_t *)numbers)[*(const uint32_t *)left],
             b = ((uint32_t *)numbers)[*(const uint32_t *)right];
    return (a > b) - (a < b);
}

static void pack_changes(struct packer *out, struct map *known_columns, const struct diff *diff,
                         uint32_t *numbers)
{
    uint32_t *order = xcalloc(diff->paths.count, sizeof *order), previous[HEAP_COUNT] = {0};
    for (uint32_t i = 0; i < diff->paths.count; i++)
        order[i] = i;
    qsort_r(order, diff->paths.count, sizeof *order, by_number, numbers);
    struct packer columns[HEAP_COUNT][COLUMN_COUNT] = {0};
    for (const uint32_t *index = order; index < order + diff->paths.count; index++) {
        enum heap heap = path_heap(diff->paths.items[*index].view, diff->paths.items[*index].path);
        pack_number(&columns[heap][PATH], numbers[*index] - previous[heap]);
        previous[heap] = numbers[*index];
        pack_change(columns[heap], diff, *index);
    }
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            pack_column(out, known_columns, &columns[heap][column]);
    }
    free(order);
}

static json_t *change_json(double before, double after, double change, double error)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "before", json_fraction(before), "after",
                     json_fraction(after), "change", json_fraction(change), "error",
                     json_fraction(error));
}

static json_t *rows_json(const struct diff *diff, const struct function_changes *rows,
                         const uint32_t *numbers)
{
    json_t *list = json_array();
    array_each(row, rows) {
        json_t *object = change_json(row->before, row->after, row->self, row->error);
        bool is_owner = rows == &diff->owners;
        char *origin = is_owner ? change_origin(diff, row) : NULL;
        json_object_set_new(object, "path", json_integer(is_owner ? (long)numbers[row->path] : -1));
        json_object_set_new(object, "group", json_printable(is_owner ? row->group : row->label));
        json_object_set_new(object, "origin", json_printable(origin));
        json_array_append_new(list, object);
        free(origin);
    }
    return list;
}

static json_t *details_json(struct diff_result result, const uint32_t *numbers)
{
    const struct diff *diff = result.diff;
    struct findings findings;
    explain_diff(diff, &findings);
    char *headline = diff_headline(diff);
    json_t *verdict = page_findings_json(&findings, NULL);
    json_object_set_new(verdict, "headline", json_sprintf("%s.", headline));
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:o, s:b, s:b, s:o, s:o, s:[o, o]}", "owners",
        rows_json(diff, &diff->owners, numbers), "groups", rows_json(diff, &diff->groups, numbers),
        "findings", verdict, "warnings", page_warnings_json(result.notes), "sameRun",
        diff->same_run, "omitsEnded", diff->older->omits_ended || diff->newer->omits_ended,
        "smallest", json_fraction(diff->smallest_change), "threshold",
        json_fraction(diff->threshold), "intervals", json_fraction(diff->intervals[0]),
        json_fraction(diff->intervals[1]));
    json_object_set_new(object, "times",
                        json_pack("[o, o]", json_fraction(diff->from), json_fraction(diff->to)));
    free(headline);
    findings_free(&findings);
    return object;
}

static json_t *pack_comparison(struct packer *out, struct map *known_columns,
                               struct diff_result result, const struct numbered_view sides[2],
                               unsigned heaps)
{
    const struct diff *diff = result.diff;
    uint32_t *numbers = number_changes(diff, sides);
    json_t *details = details_json(result, numbers);
    pack_json(out, details);
    pack_changes(out, known_columns, diff, numbers);
    json_decref(details);
    free(numbers);
    return json_pack("{s:s, s:i, s:I, s:o}", "metric", metric_name(diff->metric), "heaps",
                     (int)heaps, "owners", (json_int_t)diff->owners.count, "total",
                     change_json(diff->before, diff->after, diff->total, diff->total_error));
}

static unsigned heaps_in(const struct view *view)
{
    unsigned heaps = 0;
    for (uint32_t i = 0; i < view->paths.count; i++)
        heaps |= 1U << path_heap(view, i);
    return heaps;
}

json_t *comparisons_pack(struct packer *out, const struct diff_source *source,
                         const json_t *metrics, unsigned asked, const struct numbered_view sides[2])
{
    PROGRESS("Comparing under each metric");
    unsigned present = heaps_in(sides[0].view) | heaps_in(sides[1].view);
    struct map known_columns = {0};
    json_t *list = json_array();
    for (size_t place = 0; place < json_array_size(metrics); place++) {
        enum metric metric = metric_named(json_string_value(json_array_get(metrics, place)));
        progress_at(place, json_array_size(metrics));
        /* As app/heaps.js offers them. */
        unsigned choices[3 + HEAP_COUNT] = {asked ?: usual_heaps(metric), usual_heaps(METRIC_LIVE),
                                            usual_heaps(METRIC_RESIDENT)};
        for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
            choices[3 + heap] = 1U << heap;
        bool is_done[1 << HEAP_COUNT] = {0};
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            unsigned heaps = choices[i] & present;
            if (is_done[heaps] || (i > 0 && !heaps))
                continue;
            struct diff_result result =
                source->compare(source->context, metric, i == 0 ? asked : choices[i]);
            if (result.diff && result.diff->newer->selection.chunks == CHUNKS_FOR_POOLS)
                heaps = (heaps & ~(1U << HEAP_POOL)) | 1U << CHUNKS_AS_HEAP;
            else
                is_done[heaps] = true;
            if (result.diff)
                json_array_append_new(list,
                                      pack_comparison(out, &known_columns, result, sides, heaps));
        }
    }
    map_free(&known_columns);
    return list;
}
