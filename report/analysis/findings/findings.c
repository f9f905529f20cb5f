#include "report/analysis/findings/inquiry.h"

#include <math.h>

enum { MOST_PATHS = 5 };

/* The most particular come first: a later rule does not repeat what an earlier one has said. */
static rule *const RULES[] = {
    find_leaks,    find_exhaustion,   find_odd_one_out, find_unclosed,        find_regrowth,
    find_churn,    find_passing_peak, find_hogs,        find_collection_time, find_fragmentation,
    find_mappings, find_swapping,     find_disk_waits,
};

const char *severity_name(enum severity severity)
{
    static const char *const NAMES[] = {"note", "warning", "critical"};
    return NAMES[severity];
}

struct finding *finding_add(struct findings *findings, const char *rule, enum severity severity,
                            double weight)
{
    array_push(&findings->list, (struct finding){.rule = rule,
                                                 .severity = severity,
                                                 .weight = weight,
                                                 .function = xstrdup(""),
                                                 .file = xstrdup(""),
                                                 .process = NONE,
                                                 .metric = METRIC_LIVE});
    return array_last(&findings->list);
}

void finding_set_place(struct finding *finding, const struct view *view, uint32_t path,
                       uint32_t step)
{
    const struct step *blamed = &view->paths.items[path].steps[step];
    struct place place = step_place(view, blamed);
    free(finding->function);
    free(finding->file);
    finding->function = xstrdup(step_name(view, blamed));
    finding->file = xstrdup(place.file);
    finding->line = place.line;
    finding->heap = path_heap(view, path);
}

void finding_add_path(struct finding *finding, const struct view *view, uint32_t path,
                      uint32_t step, double value, double share)
{
    struct finding_path added = {.value = value, .share = fmin(share, 1)};
    const char **names = xcalloc(step + 1, sizeof *names);
    size_t count = shortened_path(view, path, step, names);
    for (size_t i = 0; i < count; i++)
        array_push(&added.names, xstrdup(names[i]));
    free(names);
    array_push(&finding->paths, added);
}

/* The paths that reach a function through the same callers. */
struct route {
    uint32_t path; /* the heaviest of them */
    double weight;
};

static int by_route_weight(const void *left, const void *right)
{
    const struct route *a = left, *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

void finding_blame(const struct inquiry *inquiry, struct finding *finding, struct suspect *suspect,
                   const double *weights)
{
    const struct view *view = inquiry->view;
    ARRAY(struct route) routes = {0};
    ARRAY(const char *) key = {0};
    struct map keys = {0};
    double total = 0;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (&inquiry->suspects.items[inquiry->suspect_of[path]] != suspect || !(weights[path] > 0))
            continue;
        array_reserve(&key, path_owner(view, path) + 1);
        key.count = shortened_path(view, path, path_owner(view, path), key.items);
        uint32_t index = map_intern(&keys, key.items, key.count * sizeof *key.items, NULL);
        if (index >= routes.count) {
            index = routes.count;
            array_push(&routes, (struct route){path, 0});
        }
        if (weights[path] > weights[routes.items[index].path])
            routes.items[index].path = path;
        routes.items[index].weight += weights[path];
        total += weights[path];
    }
    array_sort(&routes, by_route_weight);
    for (size_t i = 0; i < routes.count && i < MOST_PATHS; i++) {
        const struct route *route = &routes.items[i];
        if (i == 0) {
            finding_set_place(finding, view, route->path, path_owner(view, route->path));
            suspect->findings++;
        } else if (route->weight < total / 100) {
            break;
        }
        finding_add_path(finding, view, route->path, path_owner(view, route->path), route->weight,
                         route->weight / total);
    }
    array_free(&routes);
    array_free(&key);
    map_free(&keys);
}

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strcmp(a->bottleneck, b->bottleneck);
}

static void remark_on_largest(const struct inquiry *inquiry)
{
    bool allocated = inquiry->totals[FIGURE_ALLOCATED] > 0;
    enum figure figure = allocated ? FIGURE_ALLOCATED : FIGURE_LIVE;
    double bytes = 0, of_runtime = 0;
    const struct suspect *largest = NULL;
    array_each(suspect, &inquiry->suspects) {
        if (runtime_advice(suspect->name)) {
            of_runtime += suspect->figures[figure];
        } else if (suspect->figures[figure] > bytes) {
            bytes = suspect->figures[figure];
            largest = suspect;
        }
    }
    const char *does = allocated ? "allocates" : "holds";
    if (largest)
        findings_add_remark(inquiry->findings, "%s %s the most%s: %s (%s).", largest->name, does,
                            of_runtime > bytes ? " of the program's functions" : "", BYTES(bytes),
                            PERCENT(bytes, inquiry->totals[figure]));
    if (of_runtime > bytes)
        findings_add_remark(inquiry->findings,
                            "The runtime %s %s for its own work, such as compiling code.", does,
                            BYTES(of_runtime));
}

static void add_remarks(const struct inquiry *inquiry)
{
    const double *totals = inquiry->totals;
    const struct leaks *leaks = inquiry->leaks;
    if (inquiry->seconds > 0)
        findings_add_remark(inquiry->findings,
                            "In %s, %s was allocated. The heap peaked at about %s and was %s at "
                            "the end.",
                            DURATION(inquiry->seconds), BYTES(totals[FIGURE_ALLOCATED]),
                            BYTES(totals[FIGURE_AT_PEAK]), BYTES(totals[FIGURE_LIVE]));
    if (inquiry->findings->list.count == 0)
        remark_on_largest(inquiry);
    if (leaks->unjudged)
        findings_add_remark(inquiry->findings, "Leaks were not looked for: %s.", leaks->unjudged);
    else if (leaks->found.count == 0)
        findings_add_remark(inquiry->findings,
                            "Nothing keeps growing. A steady leak of %s or more would have shown.",
                            BYTES(leaks->smallest_growth));
}

bool view_is_unitless(const struct view *view)
{
    array_each(process, &view->processes)
        if (view->profile->processes.items[*process].unitless)
            return true;
    return false;
}

void explain_view(const struct view *view, const struct leaks *leaks, struct findings *findings)
{
    *findings = (struct findings){0};
    struct inquiry inquiry;
    inquiry_open(&inquiry, view);
    inquiry.leaks = leaks;
    inquiry.findings = findings;
    if (view_is_unitless(view)) {
        find_largest_share(&inquiry);
    } else {
        for (size_t i = 0; i < COUNT_OF(RULES); i++)
            RULES[i](&inquiry);
        add_remarks(&inquiry);
    }
    array_sort(&findings->list, worst_first);
    inquiry_close(&inquiry);
}

#define free_texts(texts)       \
    do {                        \
        array_each(text, texts) \
            free(*text);        \
        array_free(texts);      \
    } while (0)

void findings_free(struct findings *findings)
{
    array_each(finding, &findings->list) {
        free(finding->function);
        free(finding->file);
        free(finding->bottleneck);
        free(finding->cause);
        free(finding->fix);
        free_texts(&finding->evidence);
        array_each(path, &finding->paths)
            free_texts(&path->names);
        array_free(&finding->paths);
    }
    array_free(&findings->list);
    free_texts(&findings->remarks);
}
