#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/output/top.h"

#include <sys/param.h>

enum { FIGURE_WIDTH = 9, SHARE_WIDTH = 6, GAP = 2, WIDEST_PADDING = 48, NARROWEST_NAME = 16 };

struct columns {
    int figure;
    bool has_errors;
    size_t name, place;
    bool cuts; /* a pipe gets whole names, however long */
};

struct line {
    const struct function_row *row;
    const char *name;
    char *place;
};

static struct columns figure_columns(const struct top *top, const struct function_table *table)
{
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
    if (columns->has_errors && estimate && estimate->variance > 0)
        fprintf(out, " ± %-*s", width, format_figure(estimate_error(*estimate), unit).text);
    else if (columns->has_errors)
        fprintf(out, "   %-*s", width, estimate ? "" : "error");
    fprintf(out, " %*s", SHARE_WIDTH,
            estimate ? format_percent(estimate->value, top->table.total.value).text : "share");
    return width + (columns->has_errors ? width + 3 : 0) + 1 + SHARE_WIDTH;
}

static void fit_text_columns(struct columns *columns, const struct line *lines, size_t count,
                             size_t used, size_t width)
{
    columns->name = strlen("function");
    for (size_t i = 0; i < count; i++) {
        columns->name = MAX(columns->name, text_width(lines[i].name));
        columns->place = MAX(columns->place, text_width(lines[i].place));
    }
    columns->cuts = width != SIZE_MAX;
    if (!columns->cuts) {
        columns->name = MIN(columns->name, WIDEST_PADDING);
        return;
    }
    size_t room = MAX(width, used + GAP + 2 * NARROWEST_NAME) - used - GAP;
    columns->name = MIN(columns->name, room - MIN(columns->place, room * 2 / 5));
    columns->place = MIN(columns->place, room - columns->name);
}

static void print_name_and_place(FILE *out, const struct columns *columns, const char *name,
                                 const char *place, enum style name_style)
{
    char *fitted = text_fitted(name, columns->cuts ? columns->name : SIZE_MAX);
    fprintf(out, "%s%s%s", style(out, name_style), fitted, style(out, STYLE_PLAIN));
    size_t padding = columns->name - MIN(columns->name, text_width(fitted)) + GAP;
    free(fitted);
    if (*place) {
        fitted = text_fitted(place, columns->cuts ? columns->place : SIZE_MAX);
        fprintf(out, "%*s%s%s%s", (int)padding, "", style(out, STYLE_DIM), fitted,
                style(out, STYLE_PLAIN));
        free(fitted);
    }
    fputc('\n', out);
}

static void print_lines(FILE *out, const struct top *top, const struct line *lines, size_t count)
{
    struct columns columns = figure_columns(top, &top->table);
    fputs(style(out, STYLE_DIM), out);
    size_t used = print_figure(out, top, &columns, NULL, "self");
    used += fprintf(out, "  %*s  ", columns.figure, "total");
    fit_text_columns(&columns, lines, count, used, terminal_width(out, SIZE_MAX));
    print_name_and_place(out, &columns, "function", columns.place >= strlen("where") ? "where" : "",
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
                figure_columns(top, &top->table).figure,
                format_figure(value, view_unit(top->view)).text, format_count(count).text, what,
                count == 1 ? "" : "s", style(out, STYLE_PLAIN));
}

void print_top_table(FILE *out, const struct top *top, size_t limit, bool with_callers)
{
    ARRAY(struct line) lines = {0};
    size_t rest_count = 0;
    double rest = 0;
    array_each(row, &top->table.rows) {
        if (row->self.value == 0 && !with_callers)
            continue;
        if (limit == 0 || lines.count < limit) {
            array_push(&lines, (struct line){row, top->view->names.items[row->name].text,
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

void print_top_groups(FILE *out, const struct top *top, size_t limit)
{
    const struct view *view = top->view;
    size_t count = top->groups.rows.count, shown = limit ? MIN(limit, count) : count;
    struct line *lines = xcalloc(shown, sizeof *lines);
    for (size_t i = 0; i < shown; i++) {
        const struct function_row *row = &top->groups.rows.items[i];
        const struct step *steps = view->paths.items[row->path].steps;
        lines[i] =
            (struct line){row, view->names.items[row->name].text,
                          (char *)view->names.items[steps[top->blamed[row->path]].name].text};
    }
    struct columns columns = figure_columns(top, &top->table);
    fputs(style(out, STYLE_DIM), out);
    size_t used = print_figure(out, top, &columns, NULL, "total") + fprintf(out, "  ");
    fit_text_columns(&columns, lines, shown, used, terminal_width(out, SIZE_MAX));
    columns.place = MAX(columns.place, strlen("largest site"));
    print_name_and_place(out, &columns, top->by, "largest site", STYLE_DIM);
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
