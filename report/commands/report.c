#include "report/commands/command.h"
#include "report/commands/saving.h"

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

int report_main(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    enum output_kind kind;
    struct profile profile = {0};
    bool done = choose_kind(invocation, path, &kind, error) &&
                load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                save_report(invocation, &profile, NULL, path, kind, error);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
