#include "report/commands/saving.h"

#include "report/base/text.h"
#include "report/commands/next.h"

#include <strings.h>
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
