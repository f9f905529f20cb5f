/* A diff as a table. */
#include "report/output/results/diff_text.h"

#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_text.h"

enum { FIGURE_WIDTH = 11 };

static char *side_text(const struct view *view)
{
    if (view->processes.count != 1)
        return view_subject(view);
    return xstrdup(file_name_of(view_process(view, view->processes.items[0])->path));
}

char *diff_subject(const struct diff *diff)
{
    char *older = side_text(diff->older), *newer = side_text(diff->newer);
    char *subject = diff->older->profile == diff->newer->profile
                        ? xasprintf("%s from %s to %s", newer, format_duration(diff->from).text,
                                    format_duration(diff->to).text)
                        : xasprintf("%s to %s", older, newer);
    free(older);
    free(newer);
    return subject;
}

bool diff_has_changes(const struct diff *diff)
{
    return diff->functions.count > 0 || diff->total != 0;
}

char *diff_headline(const struct diff *diff)
{
    enum unit unit = view_unit(diff->newer);
    const char *metric = metric_name(diff->metric);
    if (!diff_has_changes(diff))
        return xasprintf("no significant change (%s is about %s)", metric,
                         format_figure(diff->after, unit).text);
    if (diff->total == 0)
        return xasprintf(
            "some functions changed; in all, %s went from %s to %s, which is within the error",
            metric, format_figure(diff->before, unit).text, format_figure(diff->after, unit).text);
    return xasprintf("%s changed by %s ± %s, from %s to %s", metric,
                     format_change(diff->total, unit).text,
                     format_figure(diff->total_error, unit).text,
                     format_figure(diff->before, unit).text, format_figure(diff->after, unit).text);
}

bool diff_lists(const struct diff *diff, const struct function_change *change, size_t limit)
{
    size_t index = change - diff->functions.items;
    size_t rank = change->self > 0 ? index : diff->functions.count - 1 - index;
    return change->self != 0 && (limit == 0 || rank < limit);
}

char *change_origin(const struct function_change *change)
{
    if (!change->caller)
        return place_text(change->file, change->line);
    char *place = place_text(change->caller_place.file, change->caller_place.line);
    char *text = xasprintf("from %s%s%s", change->caller, *place ? ", " : "", place);
    free(place);
    return text;
}

static void print_row(FILE *out, const struct function_change *change, enum unit unit)
{
    char *place = change_origin(change);
    fprintf(out, "%s%*s%s ± %-*s %*s %*s  ", style(out, change->self > 0 ? STYLE_BAD : STYLE_GOOD),
            FIGURE_WIDTH, format_change(change->self, unit).text, style(out, STYLE_PLAIN),
            FIGURE_WIDTH, format_figure(change->error, unit).text, FIGURE_WIDTH,
            format_figure(change->before, unit).text, FIGURE_WIDTH,
            format_figure(change->after, unit).text);
    char *name = name_fitted(change->name, SIZE_MAX);
    fputs(name, out);
    free(name);
    fputs(*place ? "  " : "", out);
    print_styled(out, STYLE_DIM, place);
    fputc('\n', out);
    free(place);
}

/* Returns how many functions changed by themselves. */
static size_t print_functions(FILE *out, const struct diff *diff, size_t limit)
{
    size_t listed = 0, changed = 0;
    array_each(change, &diff->functions) {
        changed += change->self != 0;
        if (!diff_lists(diff, change, limit))
            continue;
        if (listed++ == 0)
            fprintf(out, "\n%s%*s   %-*s %*s %*s  function%s\n", style(out, STYLE_DIM),
                    FIGURE_WIDTH, "change", FIGURE_WIDTH, "error", FIGURE_WIDTH, "before",
                    FIGURE_WIDTH, "after", style(out, STYLE_PLAIN));
        print_row(out, change, view_unit(diff->newer));
    }
    if (changed > listed)
        fprintf(out, "and %zu more (-n 0 lists all)\n", changed - listed);
    return changed;
}

/* When no function's own figure changed, the change may still show in the callers. */
static void print_callers(FILE *out, const struct diff *diff, size_t limit)
{
    size_t listed = 0;
    array_each(change, &diff->functions) {
        if (limit > 0 && listed == limit)
            break;
        if (listed++ == 0)
            fputs("\nNo function changed by itself. These did, with what they call:\n", out);
        fprintf(out, "%*s  ", FIGURE_WIDTH,
                format_change(change->total, view_unit(diff->newer)).text);
        print_text(out, change->name);
        fputc('\n', out);
    }
}

void print_diff(FILE *out, const struct diff *diff, size_t limit)
{
    char *subject = diff_subject(diff), *headline = diff_headline(diff);
    print_styled(out, STYLE_BOLD, subject);
    fprintf(out, ": %s\n", headline);
    free(headline);
    free(subject);
    if (print_functions(out, diff, limit) == 0)
        print_callers(out, diff, limit);
    if (diff->smallest_change > 0) {
        fputc('\n', out);
        print_paragraph(out,
                        "Changes within the sampling error are left out. The smallest that could "
                        "have been seen is about %s, or more where much memory turns over.",
                        format_bytes(diff->smallest_change).text);
    }
}
