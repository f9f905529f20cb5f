#include "report/commands/saving.h"

#include "report/base/text.h"
#include "report/commands/next.h"
#include "report/output/export/snapshot.h"
#include "report/output/results/top.h"
#include "report/web/page.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool kind_by_name(const char *path, unsigned allowed, enum output_kind *kind)
{
    static const struct {
        const char *suffix;
        enum output_kind kind;
    } suffixes[] = {
        {".html", OUTPUT_HTML},
        {".htm", OUTPUT_HTML},
        {".svg", OUTPUT_SVG},
        {".folded", OUTPUT_FOLDED},
        {".pb.gz", OUTPUT_PPROF},
        {".pprof", OUTPUT_PPROF},
        {".speedscope.json", OUTPUT_SPEEDSCOPE},
    };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(path), suffix_size = strlen(suffixes[i].suffix);
        *kind = suffixes[i].kind;
        if (size >= suffix_size && strcasecmp(path + size - suffix_size, suffixes[i].suffix) == 0)
            return allowed >> *kind & 1;
    }
    return false;
}

static void tell_of_file(const char *path, enum output_kind kind)
{
    static const struct next_step for_snapshot[] = {
        {"top", NULL, NULL},
        {"diff", "LATER", "against a later snapshot"},
    };
    char *quoted = shell_quoted(path), *shown = text_printable(quoted);
    fprintf(stderr, "Wrote %s.", shown);
    if (kind == OUTPUT_HTML || kind == OUTPUT_SVG)
        fputs(" Open it in a browser.", stderr);
    else if (kind == OUTPUT_SPEEDSCOPE)
        fputs(" Open it in speedscope.", stderr);
    else if (kind == OUTPUT_PPROF)
        fprintf(stderr, " To open it: go tool pprof %s", shown);
    else if (kind == OUTPUT_FOLDED)
        fprintf(stderr, " To draw it: flamegraph.pl %s", shown);
    fputc('\n', stderr);
    if (kind == OUTPUT_SNAPSHOT)
        print_next_steps(quoted, for_snapshot, COUNT_OF(for_snapshot));
    free(shown);
    free(quoted);
}

bool finish_and_tell(struct output *output, enum output_kind kind, struct error *error)
{
    const char *path = output->target ? output->path : NULL;
    if (!output_finish(output, error))
        return false;
    if (path && isatty(STDERR_FILENO))
        tell_of_file(path, kind);
    return true;
}

static bool write_svg(FILE *out, const struct invocation *invocation, const struct profile *profile,
                      struct error *error)
{
    struct view view;
    if (!open_ranked_view(invocation, profile, &view, error))
        return false;
    struct top top = top_of(&view, invocation->selection.by);
    write_top_svg(out, &top);
    top_free(&top);
    view_close(&view);
    return true;
}

bool save_report(const struct invocation *invocation, const struct profile *profile,
                 const struct holders *holders, const char *path, enum output_kind kind,
                 struct error *error)
{
    struct output output;
    if (!output_open(&output, path, kind, profile, error))
        return false;
    struct page_options options = {.without_source = option_value(invocation, "no-source"),
                                   .holders = holders};
    if (!(kind == OUTPUT_SVG
              ? write_svg(output.stream, invocation, profile, error)
              : page_write(output.stream, profile, &invocation->selection, &options, error))) {
        output_discard(&output);
        return false;
    }
    return finish_and_tell(&output, kind, error);
}

static bool write_snapshot_file(const struct snapshot *snapshot, const char *path,
                                struct error *error)
{
    struct output output;
    if (!output_open(&output, path, OUTPUT_SNAPSHOT, snapshot->profile, error))
        return false;
    if (isatty(fileno(output.stream))) {
        output_discard(&output);
        return fail(error, "a snapshot is not text: give -o a file or a pipe");
    }
    if (output.temporary)
        fchmod(fileno(output.stream), S_IRUSR | S_IWUSR);
    write_snapshot(output.stream, snapshot);
    return finish_and_tell(&output, OUTPUT_SNAPSHOT, error);
}

bool save_snapshot(const struct invocation *invocation, const struct profile *profile,
                   const char *path, struct error *error)
{
    struct snapshot snapshot = {0};
    bool done = snapshot_take(&snapshot, profile, &invocation->selection, error) &&
                write_snapshot_file(&snapshot, path, error);
    snapshot_free(&snapshot);
    return done;
}
