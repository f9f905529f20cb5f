/* Explains a diff: who is behind each significant change, once wrappers are looked through. */
#include "report/analysis/findings/inquiry.h"

#include <math.h>

enum { MOST_FINDINGS = 5, MOST_PATHS = 5 };

struct culprit {
    const char *name;
    double before, after;    /* of all its paths */
    double change, variance; /* of those that changed */
    ARRAY(const struct path_change *) paths;
};

struct culprits {
    const struct diff *diff;
    ARRAY(struct culprit) list;
};

static void gather(struct culprits *culprits)
{
    struct map names = {0};
    array_each(path, &culprits->diff->paths) {
        const struct step *steps = path->view->paths.items[path->path].steps;
        const char *name = step_name(path->view, &steps[diff_blamed_step(culprits->diff, path)]);
        uint32_t index = map_intern(&names, name, strlen(name), NULL);
        if (index >= culprits->list.count) {
            index = culprits->list.count;
            array_push(&culprits->list, (struct culprit){.name = name});
        }
        struct culprit *culprit = &culprits->list.items[index];
        culprit->before += path->before;
        culprit->after += path->after;
        if (path->change != 0) {
            culprit->change += path->change;
            culprit->variance += path->variance;
            array_push(&culprit->paths, path);
        }
    }
    map_free(&names);
}

static int by_change(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;
    return (a->change < b->change) - (a->change > b->change);
}

static int by_path_change(const void *left, const void *right)
{
    const struct path_change *a = *(const struct path_change **)left;
    const struct path_change *b = *(const struct path_change **)right;
    return (a->change < b->change) - (a->change > b->change);
}

/* The few samples that a wrapper's change brings along for a small caller prove nothing of it. */
static bool stands_out(const struct culprit *culprit)
{
    return fabs(culprit->change) > fmax(3 * sqrt(culprit->variance), 0.5);
}

static char *cause_of(const struct culprit *culprit, const struct finding *finding)
{
    const struct finding_path *path = &finding->paths.items[0];
    const char *caller = path->names.count > 1 ? path->names.items[path->names.count - 2] : NULL;
    if (culprit->before == 0)
        return xasprintf("%s is new here: it had nothing before.", culprit->name);
    if (!caller)
        return xasprintf("%s does more of what it did before.", culprit->name);
    return xasprintf(culprit->paths.items[0]->before == 0
                         ? "A new call path, through %s, now reaches %s."
                         : "The calls from %s to %s account for most of it.",
                     caller, culprit->name);
}

static void report(const struct culprits *culprits, struct culprit *culprit,
                   struct findings *findings)
{
    const struct diff *diff = culprits->diff;
    enum unit unit = view_unit(diff->newer);
    struct finding *finding = finding_add(findings, "growth", SEVERITY_WARNING, culprit->change);
    finding->metric = diff->metric;
    array_sort(&culprit->paths, by_path_change);
    for (size_t i = 0; i < culprit->paths.count && i < MOST_PATHS; i++) {
        const struct path_change *path = culprit->paths.items[i];
        if (i == 0)
            finding_set_place(finding, path->view, path->path,
                              diff_blamed_step(culprits->diff, path));
        if (path->change > 0)
            finding_add_path(finding, path->view, path->path,
                             diff_blamed_step(culprits->diff, path), path->change,
                             path->change / culprit->change);
    }
    bool allocates = metric_is_cumulative(diff->metric);
    finding->bottleneck =
        xasprintf("%s %s %s more than before.", culprit->name, allocates ? "allocated" : "holds",
                  format_figure(culprit->change, unit).text);
    finding->cause = cause_of(culprit, finding);
    finding->fix = xasprintf(diff->older == diff->newer
                                 ? "If %s should have given this back by now, find what keeps it. "
                                   "`heapprof leaks` tells whether the growth goes on."
                                 : "Look at what changed in %s and its callers, or in their input. "
                                   "Free or bound what it now keeps, unless that is intended.",
                             culprit->name);
    finding_add_evidence(finding, "It went from %s to %s.",
                         format_figure(culprit->before, unit).text,
                         format_figure(culprit->after, unit).text);
    finding_add_evidence(finding, "The sampling error of the change is %s.",
                         format_figure(Z_95 * sqrt(culprit->variance), unit).text);
}

void explain_diff(const struct diff *diff, struct findings *findings)
{
    *findings = (struct findings){0};
    enum unit unit = view_unit(diff->newer);
    struct culprits culprits = {.diff = diff};
    gather(&culprits);
    array_sort(&culprits.list, by_change);
    if (diff->total != 0)
        findings_add_remark(findings, "In all, %s went from %s to %s.", metric_name(diff->metric),
                            format_figure(diff->before, unit).text,
                            format_figure(diff->after, unit).text);
    else
        findings_add_remark(findings, "In all, there is no significant change.");

    array_each(culprit, &culprits.list) {
        bool among_last = array_last(&culprits.list) - culprit < MOST_FINDINGS;
        if (stands_out(culprit) && culprit->change > 0 && findings->list.count < MOST_FINDINGS)
            report(&culprits, culprit, findings);
        else if (stands_out(culprit) && culprit->change < 0 && among_last)
            findings_add_remark(findings, "%s shrank by %s.", culprit->name,
                                format_figure(-culprit->change, unit).text);
        array_free(&culprit->paths);
    }
    array_free(&culprits.list);
}
