#include "report/base/text.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_text.h"

static void print_finding(FILE *out, const struct finding *finding, size_t number, enum unit unit)
{
    static const enum style STYLES[] = {[SEVERITY_NOTE] = STYLE_BOLD,
                                        [SEVERITY_WARNING] = STYLE_WARNING,
                                        [SEVERITY_CRITICAL] = STYLE_BAD};
    fprintf(out, "\n%s", style(out, STYLES[finding->severity]));
    print_paragraph(out, "%zu. %s", number, finding->bottleneck);
    fputs(style(out, STYLE_PLAIN), out);
    if (*finding->file && finding->line)
        print_labelled(out, "where", "%s, %s:%u", finding->function, finding->file, finding->line);
    else if (*finding->file)
        print_labelled(out, "where", "%s, %s", finding->function, finding->file);
    if (finding->whose)
        print_labelled(out, "process", "%s", finding->whose);
    print_labelled(out, "cause", "%s", finding->cause);
    print_labelled(out, "fix", "%s", finding->fix);
    array_each(evidence, &finding->evidence)
        print_labelled(out, evidence == finding->evidence.items ? "evidence" : "", "%s", *evidence);
    array_each(path, &finding->paths) {
        char *text = path_text((const char *const *)path->names.items, path->names.count);
        print_labelled(out, path == finding->paths.items ? "paths" : "", "%s (%s) %s",
                       format_figure(path->value, unit).text, format_percent(path->share, 1).text,
                       text);
        free(text);
    }
}

void print_findings(FILE *out, const char *subject, const struct findings *findings, enum unit unit)
{
    size_t count = findings->list.count;
    print_styled(out, STYLE_BOLD, subject);
    if (count == 0)
        fprintf(out, ": %snothing stands out%s\n", style(out, STYLE_GOOD), style(out, STYLE_PLAIN));
    else
        fprintf(out, ": %zu finding%s\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        print_finding(out, &findings->list.items[i], i + 1, unit);
    fputc('\n', out);
    array_each(remark, &findings->remarks)
        print_paragraph(out, "%s", *remark);
}
