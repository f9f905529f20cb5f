#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/commands/saving.h"
#include "report/output/export/pprof.h"
#include "report/output/export/stacks.h"

#include <unistd.h>

static bool choose_format(const struct invocation *invocation, enum output_kind *format,
                          struct error *error)
{
    const char *path = option_value(invocation, "output");
    *format = option_choice(invocation, "format");
    if (option_value(invocation, "format") || (path && kind_by_name(path, ~GRAPH_KINDS, format)))
        return true;
    usage_error(invocation, error, "export needs --format: folded, pprof or speedscope");
    return false;
}

static void write_pprof(FILE *out, const struct view *view)
{
    size_t size;
    uint8_t *bytes = pprof_encode(view, &(struct pprof_options){.gzip = true}, &size);
    fwrite(bytes, 1, size, out);
    free(bytes);
}

static bool export_view(const struct view *view, enum output_kind format, const char *path,
                        struct error *error)
{
    struct output output;
    if (!output_open(&output, path, format, view->profile, error))
        return false;
    if (format == OUTPUT_PPROF && isatty(fileno(output.stream))) {
        output_discard(&output);
        return fail_with_hint(error, "Add -o heap.pb.gz, or send it down a pipe.",
                              "pprof is binary, and will not be written to a terminal");
    }
    if (format == OUTPUT_FOLDED)
        write_folded(output.stream, view);
    else if (format == OUTPUT_PPROF)
        write_pprof(output.stream, view);
    else if (write_speedscope(output.stream, view) > 0)
        print_warning("stacks with negative figures were left out, as speedscope refuses them",
                      "The folded and pprof formats keep them.");
    return finish_and_tell(&output, format, error);
}

int export_main(const struct invocation *invocation, struct error *error)
{
    enum output_kind format;
    struct profile profile = {0};
    struct view view = {0};
    bool done = choose_format(invocation, &format, error) &&
                load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                (format == OUTPUT_PPROF ? open_selected_view
                                        : open_ranked_view)(invocation, &profile, &view, error) &&
                export_view(&view, format, option_value(invocation, "output"), error);
    view_close(&view);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
