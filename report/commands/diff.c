#include "report/commands/comparison.h"
#include "report/commands/next.h"
#include "report/commands/saving.h"
#include "report/output/results/analysis_json.h"
#include "report/output/results/analysis_text.h"
#include "report/web/page.h"

#include <math.h>

enum { USUAL_LIMIT = 15 };

static bool choose_kind(const char *path, enum output_kind *kind, struct error *error)
{
    return !path || kind_by_name(path, GRAPH_KINDS, kind) ||
           fail_with_hint(error, "End the name in .html or .svg.",
                          "%s: cannot tell which kind of graph to draw", path);
}

static bool draw(const struct invocation *invocation, const struct comparison *comparison,
                 const char *path, enum output_kind kind, struct error *error)
{
    const struct diff *diff = &comparison->diff;
    struct output output;
    if (!output_open(&output, path, kind, diff->newer->profile, error))
        return false;
    struct page_options options = {.without_source = option_value(invocation, "no-source")};
    if (kind == OUTPUT_SVG) {
        write_diff_svg(output.stream, diff);
    } else if (!page_write_diff(output.stream, diff, comparison->when, &invocation->selection,
                                &options, error)) {
        output_discard(&output);
        return false;
    }
    return finish_and_tell(&output, kind, error);
}

static void show(const struct invocation *invocation, const struct diff *diff, size_t limit)
{
    const struct next_step steps[] = {
        {"explain --diff", NULL, "the cause, and what to change"},
        {option_value(invocation, "output") ? NULL : "diff", "-o diff.html", "the flame graph"},
    };
    if (option_value(invocation, "json"))
        json_print(stdout, diff_json(diff));
    else
        print_diff(stdout, diff, limit);
    if (diff->growth > 0)
        offer_next_steps(invocation, steps, COUNT_OF(steps));
}

static int run_diff(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    double most = INFINITY;
    size_t limit = USUAL_LIMIT;
    enum output_kind kind = OUTPUT_HTML;
    if (!option_size(invocation, "fail-above", &most, error) ||
        !option_count(invocation, "limit", &limit, error) || !choose_kind(path, &kind, error))
        return STATUS_BAD_INPUT;

    struct comparison comparison;
    const struct diff *diff = &comparison.diff;
    int status = STATUS_BAD_INPUT;
    if (comparison_open(&comparison, invocation, error) &&
        (!path || draw(invocation, &comparison, path, kind, error))) {
        show(invocation, diff, limit);
        status = status_for_growth(diff->growth, most, view_unit(diff->newer));
    }
    comparison_close(&comparison);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two runs, two snapshots or two moments",
    .usage = "OLD NEW [--json] [-o FILE] [--fail-above SIZE]\n"
             "INPUT --from WHEN --to WHEN [--json] [-o FILE] [--fail-above SIZE]",
    .description =
        "Lists the functions whose live memory (or another --metric) changed by more than the "
        "sampling error. Functions are matched by name, so OLD and NEW may be different builds. "
        "`heapprof explain --diff OLD NEW` puts the changes into words.",
    .examples =
        (const char *const[]){"heapprof diff before.heapprof after.heapprof",
                              "heapprof diff app.1234.heapprof --from 25% --to end -o growth.html",
                              "heapprof diff main/ branch/ --metric peak --fail-above 20M", NULL},
    .options =
        (const struct option_spec[]){
            {"from", 0, "WHEN", "the earlier moment (default: the start; in OLD, its end)"},
            {"to", 0, "WHEN", "the later moment (default: the end)"},
            {"output", 'o', "FILE", "also draw a differential flame graph, as .html or .svg"},
            {"no-source", 0, NULL, "quote no lines of source code in the page"},
            {"fail-above", 0, "SIZE", "exit with 1 if the significant growth adds up to more"},
            {"limit", 'n', "COUNT", "list this many that grew, and that shrank; 0 is all"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .reads_inputs = true,
    .run = run_diff,
};
