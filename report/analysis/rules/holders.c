#include "report/analysis/rules/holders.h"

#include "report/analysis/findings/leak_words.h"
#include "report/base/text.h"
#include "report/holders/graph/profile.h"

enum { MOST_HOLDERS = 3 };

static const double LEAST_SHARE = 0.1;

struct root_total {
    double bytes;
    uint32_t path; /* one that starts there */
};

bool shows_holders(const struct view *view)
{
    array_each(index, &view->processes) {
        if (!process_fact(view_process(view, *index), FACT_HOLDERS))
            return false;
    }
    return view->processes.count > 0;
}

static int largest_first(const void *a, const void *b)
{
    const struct root_total *left = a, *right = b;
    return (left->bytes < right->bytes) - (left->bytes > right->bytes);
}

static void explain_lost(struct finding *finding, const char *size)
{
    finding->bottleneck = xasprintf("%s is lost: nothing points to it.", size);
    finding->cause = xstrdup(LOST_CAUSE);
    finding->fix = xstrdup(LOST_FIX " For a process that is being recorded, `heapprof holders` "
                                    "names the functions that allocated them.");
}

static void explain_held(struct finding *finding, const char *size)
{
    finding->bottleneck = xasprintf(starts_with(finding->label, "shared by ") ? "%s is %s."
                                    : *finding->label == '['                  ? "%s is under %s."
                                                                              : "%s is held by %s.",
                                    size, finding->label);
    finding->cause = xstrdup("This memory is still reachable from there.");
    finding->fix = xstrdup("If that is more than it should keep, bound it by size or age. To see "
                           "whether it grows, save the holders again later and `heapprof diff` the "
                           "two.");
}

void find_lost_and_held(struct inquiry *inquiry)
{
    const struct view *view = inquiry->view;
    struct root_total *roots = xcalloc(view->names.count, sizeof *roots);
    for (uint32_t path = 0; path < view->paths.count; path++) {
        struct root_total *root = &roots[view->paths.items[path].steps[0].name];
        *root = (struct root_total){root->bytes + inquiry->paths[FIGURE_LIVE][path], path};
    }
    qsort(roots, view->names.count, sizeof *roots, largest_first);
    double total = inquiry->totals[FIGURE_LIVE];
    for (size_t i = 0; i < view->names.count && roots[i].bytes > 0; i++) {
        const char *name = step_name(view, &view->paths.items[roots[i].path].steps[0]);
        bool is_lost = strcmp(name, LOST_FRAME) == 0;
        if (!is_lost && i > 0 && (i >= MOST_HOLDERS || roots[i].bytes < LEAST_SHARE * total))
            continue;
        struct finding *finding =
            finding_add(inquiry->findings, is_lost ? "lost" : "holder",
                        is_lost ? SEVERITY_WARNING : SEVERITY_NOTE, roots[i].bytes);
        finding->metric = METRIC_LIVE;
        finding_set_place(finding, view, roots[i].path, 0);
        char *size =
            xasprintf("%s (%s of the heap)", BYTES(roots[i].bytes), PERCENT(roots[i].bytes, total));
        (is_lost ? explain_lost : explain_held)(finding, size);
        free(size);
    }
    array_each(note, &selected_process(view, 0)->notes)
        findings_add_remark(inquiry->findings, "%s", note->value);
    free(roots);
}
