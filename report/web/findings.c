#include "report/web/findings.h"

#include "report/output/json.h"
#include "report/web/packer.h"

enum { MOST_WARNINGS = 100 };

static json_t *sentences_json(char *const *sentences, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_printable(sentences[i]));
    return list;
}

static json_t *finding_json(const struct finding *finding, json_t *ids)
{
    json_t *paths = json_array();
    array_each(path, &finding->paths) {
        size_t first = 0;
        for (size_t i = 0; i + 1 < path->names.count; i++) {
            if (is_entry_point(path->names.items[i]))
                first = i + (strcmp(path->names.items[i], "main") != 0);
        }
        json_t *names = sentences_json(path->names.items + first, path->names.count - first);
        json_array_append_new(
            paths, json_pack("{s:o, s:o}", "names", names, "share", json_fraction(path->share)));
    }
    const char *id =
        finding->is_shared ? NULL : json_string_value(json_array_get(ids, finding->process));
    json_t *object =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:o}", "rule", finding->rule, "severity",
                  severity_name(finding->severity), "metric", metric_name(finding->metric), "heap",
                  heap_name(finding->heap), "process", id ?: "", "paths", paths);
    json_object_set_new(object, "function", json_printable(finding->label));
    json_object_set_new(object, "file", json_printable(finding->file));
    json_object_set_new(object, "line", json_integer(finding->line));
    json_object_set_new(object, "whose", json_printable(finding->whose));
    json_object_set_new(object, "bottleneck", json_printable(finding->bottleneck));
    json_object_set_new(object, "cause", json_printable(finding->cause));
    json_object_set_new(object, "fix", json_printable(finding->fix));
    json_object_set_new(object, "evidence",
                        sentences_json(finding->evidence.items, finding->evidence.count));
    return object;
}

json_t *page_findings_json(const struct findings *findings, json_t *ids)
{
    json_t *list = json_array();
    array_each(finding, &findings->list)
        json_array_append_new(list, finding_json(finding, ids));
    return json_pack("{s:o, s:o}", "list", list, "remarks",
                     sentences_json(findings->remarks.items, findings->remarks.count));
}

json_t *page_warnings_json(const struct profile *profile)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile->warnings.count && i < MOST_WARNINGS; i++) {
        const struct warning *warning = &profile->warnings.items[i];
        bool has_hint = warning->hint && *warning->hint;
        char *text = xasprintf("%s. %s", warning->message, has_hint ? warning->hint : "");
        json_array_append_new(list, json_printable(text));
        free(text);
    }
    if (profile->warnings.count > MOST_WARNINGS)
        json_array_append_new(list, json_sprintf("Warnings that are not shown: %zu.",
                                                 profile->warnings.count - MOST_WARNINGS));
    return list;
}
