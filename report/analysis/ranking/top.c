#include "report/analysis/ranking/top.h"

#include "report/base/progress.h"
#include "report/profile/owner.h"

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

static void weigh_main_callers(struct top *top)
{
    const struct view *view = top->view;
    uint32_t *main_callers = xcalloc(view->names.count, sizeof *main_callers);
    top->from_main_caller = xcalloc(view->names.count, sizeof *top->from_main_caller);
    array_each(row, &top->table.rows)
        main_callers[row->name] = owner_step(top->view, row->path)->name;
    for (uint32_t i = 0; i < view->paths.count; i++) {
        uint32_t leaf = view->paths.items[i].steps[view->paths.items[i].depth - 1].name;
        if (owner_step(top->view, i)->name == main_callers[leaf])
            top->from_main_caller[leaf] += top->estimates[i].value;
    }
    free(main_callers);
}

struct top top_of(const struct view *view, const char *by)
{
    PROGRESS("Ranking functions");
    struct top top = {.view = view, .estimates = view_estimates(view), .by = by};
    top.table = function_table_of(view, top.estimates);
    weigh_main_callers(&top);
    if (by && !view->distribution)
        list_groups(&top);
    return top;
}

void top_free(struct top *top)
{
    free(top->estimates);
    free(top->from_main_caller);
    array_free(&top->table.rows);
    array_free(&top->groups.rows);
}

void top_blame_callers(struct top *top)
{
    array_free(&top->table.rows);
    top->table = owner_table_of(top->view, top->estimates);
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

const struct step *top_main_caller(const struct top *top, const struct function_row *row)
{
    return owner_step(top->view, row->path);
}

bool top_is_wrapper(const struct top *top, const struct function_row *row)
{
    return row->self.value != 0 && top_main_caller(top, row)->name != row->name;
}
