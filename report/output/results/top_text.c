#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/prose.h"
#include "report/output/results/histogram.h"
#include "report/output/results/top.h"
#include "report/profile/owner.h"

#include <sys/param.h>

enum { FIGURE_WIDTH = 9, SHARE_WIDTH = 6, GAP = 2, WIDEST_PADDING = 48, NARROWEST_NAME = 16 };

enum { NOTE_WIDTH = 100 };

struct columns {
    int figure;
    bool has_errors;
    size_t used; /* by the figures */
    size_t room; /* for the name and the place; a pipe has no end of it */
    size_t name; /* what short names are padded to */
};

struct line {
    const struct function_row *row;
    const char *name;
    char *place;
};

/* Without a source file, the module says where a function is. An unnamed one's name has it. */
static char *own_place(const struct view *view, const struct step *step)
{
    struct place place = step_place(view, step);
    const struct function *function = step_function(view, step);
    if (*place.file || !function || function->unnamed)
        return place_text(place.file, place.line);
    return place_text(step_module(view, step), 0);
}

char *top_place(const struct top *top, const struct function_row *row)
{
    const double nearly_all = 0.95;
    if (!top_is_wrapper(top, row))
        return own_place(top->view, &(struct step){row->name, row->frame});
    const struct step *caller = top_main_caller(top, row);
    const char *name = step_name(top->view, caller);
    const char *others =
        top->from_main_caller[row->name] / row->self.value < nearly_all ? " and others" : "";
    struct place place = step_place(top->view, caller);
    return place.line
               ? xasprintf("from %s (%s:%u)%s", name, file_name_of(place.file), place.line, others)
               : xasprintf("from %s%s", name, others);
}

static struct columns figure_columns(const struct top *top)
{
    const struct function_table *table = &top->table;
    struct columns columns = {.figure = FIGURE_WIDTH, .has_errors = table->total.variance > 0};
    array_each(row, &table->rows) {
        int width = (int)strlen(format_figure(row->total.value, view_unit(top->view)).text);
        columns.figure = MAX(columns.figure, width);
    }
    return columns;
}

/* Prints a figure, its error and its share, or with a NULL estimate their headings. Returns the
 * width. */
static size_t print_figure(FILE *out, const struct top *top, const struct columns *columns,
                           const struct estimate *estimate, const char *heading)
{
    enum unit unit = view_unit(top->view);
    int width = columns->figure;
    fprintf(out, "%*s", width, estimate ? format_figure(estimate->value, unit).text : heading);
    if (columns->has_errors && estimate && estimate->variance > 0) {
        struct formatted error = format_error(estimate->value, estimate_error(*estimate), unit);
        fprintf(out, " %s%*s", error.text, MAX(0, width + 2 - (int)text_width(error.text)), "");
    } else if (columns->has_errors) {
        fprintf(out, "   %-*s", width, estimate ? "" : "error");
    }
    fprintf(out, " %*s", SHARE_WIDTH,
            estimate ? format_percent(estimate->value, top->table.total.value).text : "share");
    return width + (columns->has_errors ? width + 3 : 0) + 1 + SHARE_WIDTH;
}

static void fit_text_columns(struct columns *columns, const struct line *lines, size_t count,
                             size_t used, size_t width)
{
    columns->used = used;
    columns->room = MAX(width, used + NARROWEST_NAME) - used;
    columns->name = strlen("function");
    for (size_t i = 0; i < count; i++) {
        char *fitted = name_fitted(lines[i].name, columns->room);
        size_t name = text_width(fitted);
        free(fitted);
        if (name <= WIDEST_PADDING && name + GAP + text_width(lines[i].place) <= columns->room)
            columns->name = MAX(columns->name, name);
    }
}

/* A place that does not fit beside the name goes below it. */
static void print_name_and_place(FILE *out, const struct columns *columns, const char *name,
                                 const char *place, enum style name_style)
{
    char *fitted = name_fitted(name, columns->room);
    size_t name_width = text_width(fitted), place_start = MAX(columns->name, name_width) + GAP;
    fprintf(out, "%s%s%s", style(out, name_style), fitted, style(out, STYLE_PLAIN));
    free(fitted);
    if (*place) {
        if (place_start + text_width(place) <= columns->room)
            fprintf(out, "%*s", (int)(place_start - name_width), "");
        else
            fprintf(out, "\n%*s", (int)(columns->used + GAP), "");
        fitted = name_fitted(place, columns->room - GAP);
        fprintf(out, "%s%s%s", style(out, STYLE_DIM), fitted, style(out, STYLE_PLAIN));
        free(fitted);
    }
    fputc('\n', out);
}

static void print_lines(FILE *out, const struct top *top, const struct line *lines, size_t count)
{
    struct columns columns = figure_columns(top);
    fputs(style(out, STYLE_DIM), out);
    size_t used = print_figure(out, top, &columns, NULL, "self");
    used += fprintf(out, "  %*s  ", columns.figure, "total");
    fit_text_columns(&columns, lines, count, used, terminal_width(out, SIZE_MAX));
    print_name_and_place(out, &columns, "function",
                         columns.name + GAP + strlen("where") <= columns.room ? "where" : "",
                         STYLE_DIM);
    for (size_t i = 0; i < count; i++) {
        const struct function_row *row = lines[i].row;
        print_figure(out, top, &columns, &row->self, NULL);
        fprintf(out, "  %*s  ", columns.figure,
                format_figure(row->total.value, view_unit(top->view)).text);
        print_name_and_place(out, &columns, lines[i].name, lines[i].place,
                             is_hog(&top->table, row) ? STYLE_BAD : STYLE_PLAIN);
    }
}

static void print_rest(FILE *out, const struct top *top, size_t count, double value,
                       const char *what)
{
    if (count > 0)
        fprintf(out, "%s%*s in %s more %s%s (-n 0 lists all)%s\n", style(out, STYLE_DIM),
                figure_columns(top).figure, format_figure(value, view_unit(top->view)).text,
                format_count(count).text, what, count == 1 ? "" : "s", style(out, STYLE_PLAIN));
}

static void print_table(FILE *out, const struct top *top, size_t limit, bool with_callers)
{
    ARRAY(struct line) lines = {0};
    size_t rest_count = 0;
    double rest = 0;
    array_each(row, &top->table.rows) {
        if (row->self.value == 0 && !with_callers)
            continue;
        if (limit == 0 || lines.count < limit) {
            array_push(&lines, (struct line){row, top->view->names.items[row->name].label,
                                             top_place(top, row)});
        } else {
            rest_count++;
            rest += row->self.value;
        }
    }
    if (lines.count > 0)
        print_lines(out, top, lines.items, lines.count);
    print_rest(out, top, rest_count, rest, "function");
    array_each(line, &lines)
        free(line->place);
    array_free(&lines);
}

static void print_groups(FILE *out, const struct top *top, size_t limit)
{
    const struct view *view = top->view;
    size_t count = top->groups.rows.count, shown = limit ? MIN(limit, count) : count;
    struct line *lines = xcalloc(shown, sizeof *lines);
    for (size_t i = 0; i < shown; i++) {
        const struct function_row *row = &top->groups.rows.items[i];
        lines[i] = (struct line){row, view->names.items[row->name].text,
                                 (char *)step_name(view, top_main_caller(top, row))};
    }
    struct columns columns = figure_columns(top);
    fputs(style(out, STYLE_DIM), out);
    size_t used = print_figure(out, top, &columns, NULL, "total") + fprintf(out, "  ");
    fit_text_columns(&columns, lines, shown, used, terminal_width(out, SIZE_MAX));
    print_name_and_place(out, &columns, "group", "largest site", STYLE_DIM);
    for (size_t i = 0; i < shown; i++) {
        print_figure(out, top, &columns, &lines[i].row->total, NULL);
        fputs("  ", out);
        print_name_and_place(out, &columns, lines[i].name, lines[i].place, STYLE_PLAIN);
    }
    double rest = 0;
    for (size_t i = shown; i < count; i++)
        rest += top->groups.rows.items[i].total.value;
    print_rest(out, top, count - shown, rest, "value");
    free(lines);
}

void print_top_text(FILE *out, const struct top *top, size_t limit, bool with_callers)
{
    char *subject = view_subject(top->view), *headline = view_headline(top->view, top->table.total);
    char *caveat = total_caveat(top->view, top->table.total);
    print_styled(out, STYLE_BOLD, subject);
    fprintf(out, ": %s\n", headline);
    if (caveat)
        print_wrapped(out, caveat, 0, 0, terminal_width(out, NOTE_WIDTH));
    if (top->view->distribution && top->view->distribution->cells.count > 0) {
        fputc('\n', out);
        print_histogram(out, top->view->distribution);
    }
    if (top->groups.rows.count > 0) {
        fputc('\n', out);
        print_groups(out, top, limit);
    }
    if (top->table.rows.count > 0) {
        fputc('\n', out);
        print_table(out, top, limit, with_callers);
    }
    free(caveat);
    free(headline);
    free(subject);
}
