#include "report/commands/command.h"
#include "report/commands/saving.h"
#include "report/output/results/top.h"
#include "report/web/page.h"

static bool choose_kind(const struct invocation *invocation, const char *path,
                        enum output_kind *kind, struct error *error)
{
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
    *kind = strcmp(format, "svg") == 0 ? OUTPUT_SVG : OUTPUT_HTML;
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

int report_main(const struct invocation *invocation, struct error *error)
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
