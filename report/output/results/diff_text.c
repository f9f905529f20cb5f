/* A diff as a table. */
#include "report/output/results/diff_text.h"

#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_text.h"

enum { FIGURE_WIDTH = 11, WIDEST_CALLEE = 48 };

static char *side_text(const struct view *view)
{
    if (view->processes.count != 1)
        return view_subject(view);
    return xstrdup(file_name_of(selected_process(view, 0)->path));
}

char *diff_subject(const struct diff *diff)
{
    char *older = side_text(diff->older), *newer = side_text(diff->newer);
    char *subject = diff->older->profile == diff->newer->profile
                        ? xasprintf("%s from %s to %s", newer, format_duration(diff->from).text,
                                    format_duration(diff->to).text)
                        : xasprintf("%s to %s%s", older, newer,
                                    diff->older->before_teardown || diff->newer->before_teardown
                                        ? ", before clean-up"
                                        : "");
    free(older);
    free(newer);
    return subject;
}

bool diff_has_changes(const struct diff *diff)
{
    return diff->owners.count > 0 || diff->functions.count > 0 || diff->total != 0;
}

static char *change_in_all(const struct diff *diff)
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

char *diff_headline(const struct diff *diff)
{
    const struct unseen *unseen = diff_unseen(diff);
    char *change = change_in_all(diff);
    char *headline =
        unseen ? xasprintf("%s, but " UNSEEN_HEAP, change, unseen->runtime) : xstrdup(change);
    free(change);
    return headline;
}

bool diff_lists(const struct function_changes *list, const struct function_change *change,
                size_t limit)
{
    size_t index = change - list->items;
    return limit == 0 || (change->self < 0 ? list->count - 1 - index : index) < limit;
}

char *change_origin(const struct diff *diff, const struct function_change *owner)
{
    const struct path_change *change = &diff->paths.items[owner->path];
    const struct path *path = &change->view->paths.items[change->path];
    uint32_t next = path_owner(change->view, change->path) + 1;
    char *place = place_text(owner->place.file, owner->place.line);
    if (next == path->depth)
        return place;
    char *callee = name_fitted(step_name(change->view, &path->steps[next]), WIDEST_CALLEE);
    char *text = xasprintf("%s%sthrough %s", place, *place ? ", " : "", callee);
    free(callee);
    free(place);
    return text;
}

static void print_row(FILE *out, const struct diff *diff, const struct function_change *change,
                      bool is_owner)
{
    enum unit unit = view_unit(diff->newer);
    fprintf(out, "%s%*s%s ± %-*s %*s %*s  ", style(out, change->self > 0 ? STYLE_BAD : STYLE_GOOD),
            FIGURE_WIDTH, change->self ? format_change(change->self, unit).text : "none",
            style(out, STYLE_PLAIN), FIGURE_WIDTH, format_figure(change->error, unit).text,
            FIGURE_WIDTH, format_figure(change->before, unit).text, FIGURE_WIDTH,
            format_figure(change->after, unit).text);
    print_text(out, change->group ?: "");
    char *name = name_fitted(change->label, SIZE_MAX),
         *place = is_owner ? change_origin(diff, change) : xstrdup("");
    fprintf(out, "%s%s%s", change->group ? "  " : "", name, *place ? "  " : "");
    print_styled(out, STYLE_DIM, place);
    fputc('\n', out);
    free(name);
    free(place);
}

static void print_table(FILE *out, const struct diff *diff, const struct function_changes *list,
                        size_t limit)
{
    size_t listed = 0;
    bool of_owners = list == &diff->owners;
    array_each(change, list) {
        if (!diff_lists(list, change, limit))
            continue;
        if (listed++ == 0)
            fprintf(out, "\n%s%*s   %-*s %*s %*s  %s%s\n", style(out, STYLE_DIM), FIGURE_WIDTH,
                    "change", FIGURE_WIDTH, "error", FIGURE_WIDTH, "before", FIGURE_WIDTH, "after",
                    of_owners ? "owner" : "group", style(out, STYLE_PLAIN));
        print_row(out, diff, change, of_owners);
    }
    if (list->count > listed)
        fprintf(out, "and %zu more (-n 0 lists all)\n", list->count - listed);
}

/* When no owner changed, a change may still show in their callers or callees. */
static void print_callers(FILE *out, const struct diff *diff, size_t limit)
{
    size_t listed = 0;
    array_each(change, &diff->functions) {
        if (limit > 0 && listed == limit)
            break;
        if (listed++ == 0)
            fputs("\nNo owner changed by itself. These functions did, with what they call:\n", out);
        fprintf(out, "%*s  ", FIGURE_WIDTH,
                format_change(change->total, view_unit(diff->newer)).text);
        print_text(out, change->label);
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
    if (diff->older->omits_ended || diff->newer->omits_ended)
        print_paragraph(out, "Of the processes that have ended, only those count that lived side "
                             "by side and held the most.");
    print_table(out, diff, &diff->groups, limit);
    print_table(out, diff, &diff->owners, limit);
    if (diff->owners.count == 0)
        print_callers(out, diff, limit);
    if (diff->smallest_change > 0) {
        fputc('\n', out);
        print_paragraph(out,
                        "Changes within the sampling error are left out. The smallest that could "
                        "have been seen is about %s, or more where much memory turns over.",
                        format_bytes(diff->smallest_change).text);
    }
}
