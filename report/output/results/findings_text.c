#include "report/base/text.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_text.h"

enum { WIDEST_NAME = 80 };

/* A sentence with the function's name, which may be a template's of many lines, cut short. */
static char *with_short_name(const struct finding *finding, const char *sentence)
{
    const char *at = *finding->label ? strstr(sentence, finding->label) : NULL;
    if (!at)
        return xstrdup(sentence);
    char *name = name_fitted(finding->label, WIDEST_NAME);
    char *text =
        xasprintf("%.*s%s%s", (int)(at - sentence), sentence, name, at + strlen(finding->label));
    free(name);
    return text;
}

static void print_finding(FILE *out, const struct finding *finding, size_t number, enum unit unit)
{
    static const enum style STYLES[] = {[SEVERITY_NOTE] = STYLE_BOLD,
                                        [SEVERITY_WARNING] = STYLE_WARNING,
                                        [SEVERITY_CRITICAL] = STYLE_BAD};
    fprintf(out, "\n%s", style(out, STYLES[finding->severity]));
    char *bottleneck = with_short_name(finding, finding->bottleneck),
         *cause = with_short_name(finding, finding->cause),
         *name = with_short_name(finding, finding->function);
    print_paragraph(out, "%zu. %s", number, bottleneck);
    fputs(style(out, STYLE_PLAIN), out);
    if (*finding->file && finding->line)
        print_labelled(out, "where", "%s, %s:%u", name, finding->file, finding->line);
    else if (*finding->file)
        print_labelled(out, "where", "%s, %s", name, finding->file);
    if (finding->whose)
        print_labelled(out, "process", "%s", finding->whose);
    print_labelled(out, "cause", "%s", cause);
    free(bottleneck);
    free(cause);
    free(name);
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
    if (count == 0 && findings->summary)
        fprintf(out, ": %s\n", findings->summary);
    else if (count == 0)
        fprintf(out, ": %snothing stands out%s\n", style(out, STYLE_GOOD), style(out, STYLE_PLAIN));
    else
        fprintf(out, ": %zu finding%s\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        print_finding(out, &findings->list.items[i], i + 1, unit);
    fputc('\n', out);
    array_each(remark, &findings->remarks)
        print_paragraph(out, "%s", *remark);
}
