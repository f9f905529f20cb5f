/* Explains a diff: the owners that changed, and by which paths. */
#include "report/analysis/findings/inquiry.h"

#include <sys/param.h>

enum { MOST_FINDINGS = 5, MOST_PATHS = 5 };

static int by_path_change(const void *left, const void *right)
{
    const struct path_change *a = left, *b = right;
    return (a->change < b->change) - (a->change > b->change);
}

static char *cause_of(const struct function_change *owner, const struct finding *finding,
                      const struct path_change *largest)
{
    const char *caller = finding_caller(finding);
    if (owner->before == 0)
        return xasprintf("%s is new here: it had nothing before.", owner->label);
    if (!caller)
        return xasprintf("%s does more of what it did before.", owner->label);
    return xasprintf(largest->before == 0 ? "A new call path, through %s, now reaches %s."
                                          : "The calls from %s to %s account for most of it.",
                     caller, owner->label);
}

static void report(const struct diff *diff, const struct function_change *owner,
                   struct findings *findings)
{
    enum unit unit = view_unit(diff->newer);
    struct finding *finding = finding_add(findings, "growth", SEVERITY_WARNING, owner->self);
    finding->metric = diff->metric;
    ARRAY(struct path_change) paths = {0};
    array_each(path, &diff->paths) {
        if (path->owner == owner - diff->owners.items && path->change > 0)
            array_push(&paths, *path);
    }
    array_sort(&paths, by_path_change);
    const struct path_change *largest = paths.count ? paths.items : &diff->paths.items[owner->path];
    finding_set_place(finding, largest->view, largest->path,
                      path_owner(largest->view, largest->path));
    for (const struct path_change *path = paths.items;
         path && path < paths.items + MIN(paths.count, MOST_PATHS); path++)
        finding_add_path(finding, path->view, path->path, path_owner(path->view, path->path),
                         path->change, path->change / owner->self);
    bool allocates = metric_is_cumulative(diff->metric);
    const char *holds =
        diff->newer->any_runs || view_seconds_lived(diff->newer) == 0 ? "holds" : "held";
    const char *things = diff->metric == METRIC_TEMPORARY ? " temporary blocks"
                         : metric_is_count(diff->metric)  ? " blocks"
                                                          : "";
    finding->bottleneck =
        xasprintf("%s %s %s more%s than before%s%s.", owner->label, allocates ? "allocated" : holds,
                  format_figure(owner->self, unit).text, things, owner->group ? ", in " : "",
                  owner->group ?: "");
    finding->cause = cause_of(owner, finding, largest);
    array_free(&paths);
    finding->fix = xasprintf(diff->metric == METRIC_TEMPORARY
                                 ? "Let %s reuse one buffer, or keep it on the stack."
                             : diff->older == diff->newer
                                 ? "If %s should have given this back by now, find what keeps it. "
                                   "`heapprof leaks` tells whether the growth goes on."
                                 : "Look at what changed in %s and its callers, or in their input. "
                                   "Free or bound what it now keeps, unless that is intended.",
                             owner->label);
    finding_add_evidence(finding, "It went from %s to %s.", format_figure(owner->before, unit).text,
                         format_figure(owner->after, unit).text);
    finding_add_evidence(finding, "The sampling error of the change is %s.",
                         format_figure(owner->error, unit).text);
}

void explain_diff(const struct diff *diff, struct findings *findings)
{
    *findings = (struct findings){0};
    enum unit unit = view_unit(diff->newer);
    if (diff->total != 0)
        findings_add_remark(findings, "In all, %s went from %s to %s.", metric_name(diff->metric),
                            format_figure(diff->before, unit).text,
                            format_figure(diff->after, unit).text);
    else
        findings_add_remark(findings, "In %s, there is no significant change.",
                            diff_unseen(diff) ? "what is seen" : "all");

    array_each(owner, &diff->owners) {
        if (owner->self > 0 && findings->list.count < MOST_FINDINGS)
            report(diff, owner, findings);
    }
    for (size_t i = 0; i < MIN(diff->owners.count, MOST_FINDINGS); i++) {
        const struct function_change *owner = array_last(&diff->owners) - i;
        if (owner->self < 0)
            findings_add_remark(findings, "%s shrank by %s%s%s.", owner->label,
                                format_figure(-owner->self, unit).text, owner->group ? ", in " : "",
                                owner->group ?: "");
    }
    if (diff->growth == 0 && diff->owners.count > 0)
        findings->summary = xasprintf("nothing grew, and %zu function%s shrank", diff->owners.count,
                                      diff->owners.count == 1 ? "" : "s");
    else if (diff->growth > 0)
        findings->summary = xstrdup("it grew in all, but no one function did significantly");
    add_unseen_finding(findings, diff_unseen(diff));
}
