#include "report/analysis/findings/inquiry.h"

#include <math.h>

enum { MOST_PATHS = 5 };

static const double NEARLY_ALL = 0.95;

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
                                                 .label = xstrdup(""),
                                                 .file = xstrdup(""),
                                                 .process = NONE,
                                                 .metric = METRIC_LIVE});
    return array_last(&findings->list);
}

/* The innermost step beneath the owner that is in its language, and is no mere door or container of
 * native code. NULL if there is none. */
static const struct step *callee_of(const struct view *view, uint32_t path)
{
    const struct step *owner = owner_step(view, path);
    const struct function *own = step_function(view, owner);
    const struct path *whole = &view->paths.items[path];
    for (const struct step *step = whole->steps + whole->depth; own && --step > owner;) {
        const struct function *function = step_function(view, step);
        if (function && function->language == own->language && step->name != owner->name &&
            (step_origin(view, step) <= ORIGIN_PACKAGE || own->language != LANGUAGE_NATIVE))
            return step;
    }
    return NULL;
}

bool finding_name_callee(const struct inquiry *inquiry, struct finding *finding,
                         const struct suspect *suspect, const double *weights)
{
    const struct view *view = inquiry->view;
    double *by_name = xcalloc(view->names.count, sizeof *by_name), total = 0, most = 0;
    const struct step *chief = NULL;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (&inquiry->suspects.items[inquiry->suspect_of[path]] != suspect)
            continue;
        total += weights[path];
        const struct step *callee = callee_of(view, path);
        if (callee && (by_name[callee->name] += weights[path]) > most) {
            most = by_name[callee->name];
            chief = callee;
        }
    }
    free(by_name);
    if (!chief || most <= total / 2)
        return false;
    const char *file = step_place(view, chief).file;
    finding_add_evidence(finding, "%s of it is allocated further in, by %s%s%s.",
                         PERCENT(most, total), step_label(view, chief), *file ? " in " : "",
                         short_file_name(file));
    return true;
}

void finding_set_place(struct finding *finding, const struct view *view, uint32_t path,
                       uint32_t step)
{
    const struct step *blamed = &view->paths.items[path].steps[step];
    struct place place = step_place(view, blamed);
    free(finding->function);
    free(finding->label);
    free(finding->file);
    finding->label = xstrdup(step_label(view, blamed));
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

const char *finding_caller(const struct finding *finding)
{
    const struct finding_path *path = finding->paths.items;
    const char *caller =
        path && path->names.count > 1 ? path->names.items[path->names.count - 2] : "[";
    return *caller == '[' ? NULL : caller;
}

/* Goes by which processes allocated on the finding's paths. */
static void name_processes(const struct inquiry *inquiry, struct finding *finding,
                           const struct suspect *suspect, const double *weights)
{
    size_t count = 0;
    double most = 0, total = 0;
    uint32_t largest = NONE;
    array_each(process, &inquiry->processes) {
        double bytes = allocated_in(inquiry, *process, suspect, weights);
        if (finding->metric == METRIC_LIVE && !view_counts_process(inquiry->view, *process))
            continue;
        count += bytes > 0;
        total += bytes;
        largest = bytes > most ? *process : largest;
        most = fmax(most, bytes);
    }
    if (most >= NEARLY_ALL * total) {
        finding->process = largest;
        return;
    }
    char *name = describe_process(inquiry_process(inquiry, largest));
    finding->whose =
        xasprintf("%zu of %zu processes, most in %s", count, inquiry->processes.count, name);
    free(name);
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
    if (finding->process == NONE && inquiry->processes.count > 1)
        name_processes(inquiry, finding, suspect, weights);
    array_free(&routes);
    array_free(&key);
    map_free(&keys);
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
        free(finding->label);
        free(finding->whose);
        free(finding->file);
        free(finding->bottleneck);
        free(finding->cause);
        free(finding->fix);
        free_texts(&finding->evidence);
        array_each(path, &finding->paths)
            free_texts(&path->names);
        array_free(&finding->paths);
        array_each(path, &finding->holders)
            free_texts(&path->names);
        array_free(&finding->holders);
    }
    array_free(&findings->list);
    free_texts(&findings->remarks);
    free(findings->summary);
    findings->summary = NULL;
}
