#include "report/base/suggest.h"
#include "report/commands/command.h"
#include "report/commands/saving.h"
#include "report/output/results/top.h"
#include "report/web/page.h"

static bool choose_kind(const struct invocation *invocation, const char *path,
                        enum output_kind *kind, struct error *error)
{
    static const char *const names[] = {"html", "svg"};
    static const enum output_kind kinds[] = {OUTPUT_HTML, OUTPUT_SVG};
    const char *format = option_value(invocation, "format");
    if (!path) {
        usage_error(invocation, error, "report needs -o FILE.html or -o FILE.svg");
        return false;
    }
    if (!format)
        return kind_by_name(path, GRAPH_KINDS, kind) ||
               fail_with_hint(
                   error, "End the name in .html or .svg, or add --format html or --format svg.",
                   "%s: cannot tell which kind of report to write", path);
    size_t index;
    if (!choose_word("--format", format, names, COUNT_OF(names), &index, error))
        return false;
    *kind = kinds[index];
    return true;
}

static bool write_svg(FILE *out, const struct invocation *invocation, const struct profile *profile,
                      struct error *error)
{
    struct view view;
    if (!open_selected_view(invocation, profile, &view, error))
        return false;
    struct top top = top_of(&view, invocation->selection.by);
    write_top_svg(out, &top);
    top_free(&top);
    view_close(&view);
    return true;
}

static bool write_report(const struct invocation *invocation, const struct profile *profile,
                         const char *path, enum output_kind kind, struct error *error)
{
    struct output output;
    if (!output_open(&output, path, kind, profile, error))
        return false;
    struct page_options options = {.without_source = option_value(invocation, "no-source")};
    if (!(kind == OUTPUT_SVG
              ? write_svg(output.stream, invocation, profile, error)
              : page_write(output.stream, profile, &invocation->selection, &options, error))) {
        output_discard(&output);
        return false;
    }
    return finish_and_tell(&output, kind, error);
}

static int run_report(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    enum output_kind kind;
    struct profile profile = {0};
    bool done = choose_kind(invocation, path, &kind, error) &&
                load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                write_report(invocation, &profile, path, kind, error);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command report_command = {
    .name = "report",
    .summary = "draw an interactive page, or a flame graph as a picture",
    .usage = "INPUT... -o FILE.html\nINPUT... -o FILE.svg",
    .description =
        "Writes one file that needs no network. The HTML page has the findings, a timeline, a "
        "flame graph to zoom and search, and a table; the selectors choose the view that it opens "
        "on. The SVG is a picture of one flame graph, with its hogs coloured and listed.",
    .examples = (const char *const[]){"heapprof report app.1234.heapprof -o app.html",
                                      "heapprof report app.1234.heapprof --metric peak -o peak.svg",
                                      "heapprof report recordings/ --by host -o fleet.html", NULL},
    .options =
        (const struct option_spec[]){
            {"output", 'o', "FILE", "the file to write, or - for standard output"},
            {"format", 'f', "FORMAT", "html or svg, if the file's name does not say"},
            {"no-source", 0, NULL, "quote no lines of source code in the page"},
            {0},
        },
    .reads_inputs = true,
    .run = run_report,
};
