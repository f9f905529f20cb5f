#include "report/commands/comparison.h"
#include "report/commands/gate.h"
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

struct comparer {
    const struct invocation *invocation;
    const struct comparison *first;
    struct comparison latest;
};

static struct diff_result compare_again(void *context, enum metric metric, unsigned heaps)
{
    struct comparer *comparer = context;
    const struct comparison *first = comparer->first;
    struct comparison *latest = &comparer->latest;
    if (metric == first->diff.metric && heaps == comparer->invocation->selection.heaps)
        return (struct diff_result){&first->diff, &first->notes};
    comparison_close(latest);
    bool compared = comparison_open_again(latest, first, comparer->invocation, metric, heaps);
    return (struct diff_result){compared ? &latest->diff : NULL, &latest->notes};
}

static bool write_page(FILE *out, const struct invocation *invocation,
                       const struct comparison *comparison, struct error *error)
{
    struct page_options options = {.without_source = option_value(invocation, "no-source")};
    struct comparer comparer = {.invocation = invocation, .first = comparison};
    bool written = page_write_diff(
        out, &comparison->diff, &(struct diff_source){compare_again, &comparer}, &options, error);
    comparison_close(&comparer.latest);
    return written;
}

static bool draw(const struct invocation *invocation, const struct comparison *comparison,
                 const char *path, enum output_kind kind, struct error *error)
{
    const struct diff *diff = &comparison->diff;
    struct output output;
    if (!output_open(&output, path, kind, diff->newer->profile, error))
        return false;
    if (kind == OUTPUT_SVG) {
        write_diff_svg(output.stream, diff);
    } else if (!write_page(output.stream, invocation, comparison, error)) {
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
        json_print(stdout, diff_json(diff, limit));
    else
        print_diff(stdout, diff, limit);
    if (diff->growth > 0)
        offer_next_steps(invocation, steps, COUNT_OF(steps));
}

int diff_main(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    double most = INFINITY;
    size_t limit = option_value(invocation, "json") ? 0 : USUAL_LIMIT;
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
        status = isfinite(most) ? gate_diff(diff, most, error) : STATUS_DONE;
    }
    comparison_close(&comparison);
    return status;
}
