#include "report/output/results/analysis_json.h"

#include "report/analysis/growth/threads.h"
#include "report/output/results/diff_text.h"
#include "report/profile/owner.h"

#include <math.h>

#define set json_object_set_new

static void set_unseen(json_t *document, const struct unseen *unseen)
{
    set(document, "unseen_runtime", unseen ? json_string(unseen->runtime) : json_null());
}

json_t *path_json(const struct view *view, uint32_t path)
{
    json_t *names = json_array();
    for (uint32_t i = 0; i < view->paths.items[path].depth; i++)
        json_array_append_new(names, json_text(step_name(view, &view->paths.items[path].steps[i])));
    return names;
}

static json_t *leak_json(const struct view *view, const struct leak *leak)
{
    const struct process *process = view_process(view, leak->process);
    json_t *object = json_object();
    set(object, "function", json_text(leak->function));
    set(object, "live", json_whole(leak->live));
    set(object, "bytes_per_second", json_fraction(leak->bytes_per_second));
    set(object, "stack", leak->view ? path_json(leak->view, leak->path) : json_array());
    json_set_place(object, leak->file, leak->line);
    set(object, "heap", json_string(leak->view ? heap_name(leak->heap) : "none"));
    set(object, "bytes_per_second_error", json_fraction(leak->rate_error));
    set(object, "growth", json_whole(leak->growth));
    set(object, "growth_error", json_whole(leak->growth_error));
    set(object, "since", json_seconds(leak->since));
    set(object, "until", json_seconds(leak->until));
    set(object, "confidence", json_fraction(leak->confidence));
    set(object, "freed_at_exit", json_boolean(leak->freed_at_exit));
    set(object, "may_be_garbage", json_boolean(leak->may_be_garbage));
    set(object, "threads", json_whole(leaked_threads_of(leak).count));
    set(object, "resident_bytes_per_second", json_fraction(resident_rate(leak)));
    set(object, "limit", leak->limit_name ? json_whole(leak->limit) : json_null());
    set(object, "seconds_to_limit", json_whole(leak->seconds_to_limit));
    set(object, "processes", json_integer((json_int_t)leak->process_count));
    set(object, "restarts", json_integer((json_int_t)leak->restarts));
    set(object, "ended", json_boolean(leak->has_ended));
    set(object, "pid", json_integer(process->pid));
    set(object, "input", json_text(process->path));
    json_t *parts = json_array();
    array_each(part, &leak->parts) {
        const struct step *step = &part->view->paths.items[part->path].steps[part->step];
        json_t *entry = json_pack("{s:o, s:o}", "function", json_text(step_name(part->view, step)),
                                  "growth", json_whole(part->growth));
        json_set_place(entry, step_place(part->view, step).file, step_place(part->view, step).line);
        json_array_append_new(parts, entry);
    }
    set(object, "parts", parts);
    if (leak->cause) {
        set(object, "cause", json_string(leak->cause));
        set(object, "next_step", json_string(leak->next_step));
    }
    if (leak->doubt)
        set(object, "doubt", json_string(leak->doubt));
    return object;
}

json_t *leaks_json(const struct view *view, const struct leaks *leaks)
{
    json_t *found = json_array(), *suppressed = json_array(), *lookalikes = json_array();
    array_each(leak, &leaks->found)
        json_array_append_new(found, leak_json(view, leak));
    array_each(leak, &leaks->suppressed)
        json_array_append_new(suppressed, leak_json(view, leak));
    json_t *undecided = json_array();
    array_each(leak, &leaks->undecided)
        json_array_append_new(undecided, leak_json(view, leak));
    array_each(lookalike, &leaks->lookalikes)
        json_array_append_new(lookalikes,
                              json_pack("{s:o, s:o, s:s}", "function",
                                        json_text(lookalike->function), "live",
                                        json_whole(lookalike->live), "reason", lookalike->reason));
    json_t *document = json_object();
    set(document, "leaks", found);
    set(document, "undecided", undecided);
    set(document, "suppressed", suppressed);
    set(document, "not_leaks", lookalikes);
    set(document, "judged", json_boolean(!leaks->unjudged));
    if (leaks->unjudged)
        set(document, "reason", json_string(leaks->unjudged));
    else
        set(document, "smallest_detectable", json_whole(leaks->smallest_growth));
    set(document, "growth", json_whole(leaks->total_growth));
    set(document, "undecided_growth", json_whole(leaks->undecided_growth));
    bool accounted = !leaks->unjudged && !leaks->unaccounted;
    set(document, "resident_growth", accounted ? json_whole(leaks->resident_growth) : json_null());
    set(document, "duration", json_seconds(leaks->duration));
    set(document, "undated", json_boolean(leaks->undated));
    set_unseen(document, leaks->unseen);
    return document;
}

static json_t *changes_json(const struct diff *diff, const struct function_changes *list,
                            size_t limit)
{
    json_t *changes = json_array();
    array_each(change, list) {
        if (!diff_lists(list, change, limit))
            continue;
        const struct path_change *path = &diff->paths.items[change->path];
        const char *owner = step_name(path->view, owner_step(path->view, path->path));
        json_t *object = json_object();
        set(object, "name", json_text(change->name));
        set(object, list == &diff->functions ? "self" : "change", json_whole(change->self));
        set(object, "total", json_whole(change->total));
        set(object, "error", json_whole(ceil(change->error)));
        set(object, "before", json_whole(change->before));
        set(object, "after", json_whole(change->after));
        json_set_place(object, change->place.file, change->place.line);
        if (list == &diff->functions && change->self != 0 && owner != change->name)
            set(object, "caller", json_text(owner));
        if (change->group)
            set(object, "group", json_text(change->group));
        json_array_append_new(changes, object);
    }
    return changes;
}

json_t *diff_json(const struct diff *diff, size_t limit)
{
    json_t *document = json_object();
    set(document, "metric", json_string(metric_name(diff->metric)));
    set(document, "unit", json_string(view_unit(diff->newer) == UNIT_BYTES ? "bytes" : "count"));
    set(document, "total", json_whole(diff->total));
    set(document, "total_error", json_whole(ceil(diff->total_error)));
    set(document, "before", json_whole(diff->before));
    set(document, "after", json_whole(diff->after));
    set(document, "growth", json_whole(diff->growth));
    set(document, "smallest_detectable", json_whole(diff->smallest_change));
    set_unseen(document, diff_unseen(diff));
    if (diff->newer->selection.by)
        set(document, "groups", changes_json(diff, &diff->groups, limit));
    set(document, "owners", changes_json(diff, &diff->owners, limit));
    set(document, "functions", changes_json(diff, &diff->functions, limit));
    return document;
}

static json_t *texts_json(char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}

static json_t *finding_json(const struct finding *finding)
{
    json_t *object = json_object(), *paths = json_array();
    array_each(path, &finding->paths)
        json_array_append_new(paths, json_pack("{s:o, s:o, s:o}", "stack",
                                               texts_json(path->names.items, path->names.count),
                                               "value", json_whole(path->value), "share",
                                               json_fraction(round(path->share * 1000) / 1000)));
    set(object, "function", json_text(finding->function));
    set(object, "bottleneck", json_text(finding->bottleneck));
    set(object, "cause", json_text(finding->cause));
    set(object, "fix", json_text(finding->fix));
    set(object, "rule", json_string(finding->rule));
    set(object, "severity", json_string(severity_name(finding->severity)));
    json_set_place(object, finding->file, finding->line);
    if (finding->pid != 0)
        set(object, "pid", json_integer(finding->pid));
    if (finding->whose)
        set(object, "process", json_text(finding->whose));
    set(object, "evidence", texts_json(finding->evidence.items, finding->evidence.count));
    set(object, "paths", paths);
    json_t *holders = json_array();
    array_each(path, &finding->holders)
        json_array_append_new(holders, json_pack("{s:o, s:o}", "path",
                                                 texts_json(path->names.items, path->names.count),
                                                 "bytes", json_whole(path->value)));
    set(object, "holders", holders);
    return object;
}

json_t *findings_json(const struct findings *findings)
{
    json_t *list = json_array();
    array_each(finding, &findings->list)
        json_array_append_new(list, finding_json(finding));
    return json_pack("{s:o, s:o}", "findings", list, "remarks",
                     texts_json(findings->remarks.items, findings->remarks.count));
}
