#include "report/output/json.h"
#include "report/output/results/histogram.h"
#include "report/output/results/top.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"

#include <math.h>

/* Rounded up, so that only an exact figure has an error of 0. */
static json_t *error_json(struct estimate estimate)
{
    return json_whole(ceil(estimate_error(estimate)));
}

static json_t *function_json(const struct top *top, const struct function_row *row)
{
    struct step step = {row->name, row->frame};
    struct place place = step_place(top->view, &step);
    const char *module = step_module(top->view, &step);
    json_t *entry = json_object();
    json_object_set_new(entry, "name", json_text(step_name(top->view, &step)));
    json_object_set_new(entry, "label", json_text(top->view->names.items[row->name].label));
    json_object_set_new(entry, "self", json_whole(row->self.value));
    json_object_set_new(entry, "total", json_whole(row->total.value));
    json_object_set_new(entry, "error", error_json(row->self));
    json_object_set_new(entry, "total_error", error_json(row->total));
    json_set_place(entry, place.file, place.line);
    if (*module)
        json_object_set_new(entry, "module", json_text(module));
    return entry;
}

static json_t *groups_json(const struct top *top)
{
    json_t *groups = json_array();
    array_each(row, &top->groups.rows) {
        const char *value = top->view->names.items[row->name].text + strlen(top->by) + strlen("=");
        json_array_append_new(groups,
                              json_pack("{s:o, s:o, s:o, s:o}", "key", json_text(top->by), "value",
                                        json_text(value), "total", json_whole(row->total.value),
                                        "total_error", error_json(row->total)));
    }
    return groups;
}

void print_top_json(FILE *out, const struct top *top, size_t limit)
{
    const struct view *view = top->view;
    json_t *document = json_object();
    json_object_set_new(document, "metric", json_string(metric_name(view->metric)));
    json_object_set_new(document, "unit",
                        json_string(view_unit(view) == UNIT_BYTES ? "bytes" : "count"));
    json_object_set_new(document, "total", json_whole(top->table.total.value));
    json_object_set_new(document, "total_error", error_json(top->table.total));
    json_object_set_new(document, "at", json_seconds(view->at));
    json_object_set_new(document, "duration", json_seconds(view->duration));
    if (view->metric == METRIC_PEAK)
        json_object_set_new(document, "peak_excess", json_whole(view->peak_excess));
    if (view->metric == METRIC_LIVE)
        json_object_set_new(document, "unfreed", json_whole(view_unfreed(view, NONE)));
    json_object_set_new(document, "processes", json_integer((json_int_t)view->processes.count));
    if (top->by)
        json_object_set_new(document, "groups",
                            view->distribution ? histogram_json(view->distribution)
                                               : groups_json(top));

    json_t *functions = json_array();
    for (size_t i = 0; i < top->table.rows.count && (limit == 0 || i < limit); i++)
        json_array_append_new(functions, function_json(top, &top->table.rows.items[i]));
    json_object_set_new(document, "functions", functions);
    json_print(out, document);
}
