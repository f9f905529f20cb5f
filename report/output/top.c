#include "report/output/top.h"

#include "report/analysis/blame.h"
#include "report/base/text.h"

/* A group's row names its heaviest path, as a function's does. */
static void list_groups(struct top *top)
{
    bool *is_group = xcalloc(top->view->names.count, sizeof *is_group);
    array_each(path, &top->view->paths)
        is_group[path->steps[0].name] = true;
    array_each(row, &top->table.rows) {
        if (is_group[row->name])
            array_push(&top->groups.rows, *row);
    }
    top->groups.total = top->table.total;
    free(is_group);
}

struct top top_of(const struct view *view, const char *by)
{
    struct top top = {
        .view = view, .estimates = view_estimates(view), .blamed = blame_steps(view), .by = by};
    top.table = function_table_of(view, top.estimates);
    if (by)
        list_groups(&top);
    return top;
}

void top_free(struct top *top)
{
    free(top->estimates);
    free(top->blamed);
    array_free(&top->table.rows);
    array_free(&top->groups.rows);
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_row *a = left, *b = right;
    if (a->total.value != b->total.value)
        return a->total.value > b->total.value ? -1 : 1;
    if (a->self.value != b->self.value)
        return a->self.value < b->self.value ? -1 : 1; /* a caller before its callee */
    return (a->name > b->name) - (a->name < b->name);
}

void top_sort_by_total(struct top *top)
{
    array_sort(&top->table.rows, compare_totals);
}

static char *short_place(const struct view *view, const struct step *step)
{
    struct place place = step_place(view, step);
    const struct function *function = step_function(view, step);
    if (*place.file && place.line)
        return xasprintf("%s:%u", file_name_of(place.file), place.line);
    if (*place.file || !function || function->unnamed)
        return xstrdup(file_name_of(place.file));
    return xstrdup(file_name_of(step_module(view, step)));
}

char *top_place(const struct top *top, const struct function_row *row)
{
    const struct path *path = &top->view->paths.items[row->path];
    const struct step *blamed = &path->steps[top->blamed[row->path]];
    if (row->self.value == 0 || blamed->name == row->name)
        return short_place(top->view, &(struct step){row->name, row->frame});
    char *place = short_place(top->view, blamed);
    char *text = xasprintf("from %s%s%s", step_name(top->view, blamed), *place ? ", " : "", place);
    free(place);
    return text;
}
