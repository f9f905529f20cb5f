/* A diff as a differential flame graph. */
#include "report/base/progress.h"
#include "report/output/flame.h"
#include "report/output/results/analysis_text.h"
#include "report/output/results/diff_text.h"

enum { MOST_HOGS = 4 };

static void add_hog(struct flame_graph *graph, const struct diff *diff,
                    const struct function_change *change)
{
    char *place = change_origin(diff, change);
    char *figures = xasprintf("%s ± %s", format_change(change->self, graph->unit).text,
                              format_figure(change->error, graph->unit).text);
    flame_add_hog(graph, (struct flame_hog){.name = change->label,
                                            .figures = figures,
                                            .place = place,
                                            .shrank = change->self < 0});
    free(figures);
    free(place);
}

void write_diff_svg(FILE *out, const struct diff *diff)
{
    PROGRESS(writing_to(out));
    char *subject = diff_subject(diff), *headline = diff_headline(diff);
    struct flame_graph graph = {
        .title = subject,
        .subtitle = headline,
        .no_hogs =
            diff_has_changes(diff) ? "No single function stands out." : "No significant change.",
        .unit = view_unit(diff->newer),
        .differential = true,
    };
    array_each(change, &diff->owners)
        if (diff_lists(&diff->owners, change, MOST_HOGS))
            add_hog(&graph, diff, change);
    ARRAY(const char *) names = {0};
    array_each(change, &diff->paths) {
        const struct path *path = &change->view->paths.items[change->path];
        const uint32_t *numbers = diff->matching.numbers[change->view == diff->newer];
        names.count = 0;
        for (uint32_t i = 0; i < path->depth; i++)
            array_push(&names, diff->matching.labels.items[numbers[path->steps[i].name]]);
        flame_add_stack(&graph, names.items, names.count,
                        (struct flame_weight){change->after, change->before, change->change != 0});
    }
    flame_write_svg(out, &graph);
    flame_free(&graph);
    array_free(&names);
    free(headline);
    free(subject);
}
