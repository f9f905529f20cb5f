#include "report/base/progress.h"
#include "report/output/caption.h"
#include "report/output/flame.h"
#include "report/output/results/top.h"
#include "report/profile/owner.h"

#include <math.h>

static void add_hog(struct flame_graph *graph, const struct top *top,
                    const struct function_row *row)
{
    char *estimate = estimate_text(row->self, graph->unit), *place = top_place(top, row);
    char *figures = xasprintf("%s (%s)", estimate,
                              format_percent(row->self.value, top->table.total.value).text);
    flame_add_hog(graph, (struct flame_hog){.name = top->view->names.items[row->name].label,
                                            .figures = figures,
                                            .place = place});
    free(figures);
    free(place);
    free(estimate);
}

static void add_paths(struct flame_graph *graph, const struct top *top)
{
    ARRAY(const char *) names = {0};
    for (size_t i = 0; i < top->view->paths.count; i++) {
        const struct path *path = &top->view->paths.items[i];
        double value = top->estimates[i].value;
        if (value == 0)
            continue;
        names.count = 0;
        for (uint32_t j = 0; j < path->depth; j++)
            array_push(&names, top->view->names.items[path->steps[j].name].label);
        /* Only another profiler's difference has negative figures. */
        graph->differential |= value < 0;
        flame_add_stack(graph, names.items, names.count,
                        (struct flame_weight){fmax(value, 0), fmax(-value, 0), true});
    }
    array_free(&names);
}

void write_top_svg(FILE *out, const struct top *top)
{
    PROGRESS(writing_to(out));
    char *subject = view_subject(top->view), *headline = view_headline(top->view, top->table.total);
    char *caveat = total_caveat(top->view, top->table.total);
    char *subtitle = xasprintf("%s. %s", headline, caveat ? caveat : "");
    struct flame_graph graph = {
        .title = subject,
        .subtitle = subtitle,
        .no_hogs = top->table.rows.count ? "No single function stands out." : "Nothing to show.",
        .unit = view_unit(top->view),
    };
    array_each(row, &top->table.rows) {
        if (is_hog(&top->table, row))
            add_hog(&graph, top, row);
    }
    add_paths(&graph, top);
    flame_write_svg(out, &graph);
    flame_free(&graph);
    free(subtitle);
    free(caveat);
    free(headline);
    free(subject);
}
