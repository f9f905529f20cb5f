#include "report/profile/functions.h"

#include "report/profile/owner.h"

#include <math.h>

struct tally {
    struct function_row row;
    uint32_t counted_path; /* plus one: recursion must not count a path twice */
    double heaviest;
    bool is_leaf;
};

static int compare_rows(const void *left, const void *right, void *view)
{
    const struct function_row *a = left, *b = right;
    const struct name *names = ((const struct view *)view)->names.items;
    if (a->self.value != b->self.value)
        return a->self.value > b->self.value ? -1 : 1;
    if (a->total.value != b->total.value)
        return a->total.value > b->total.value ? -1 : 1;
    int order = strcmp(names[a->name].text, names[b->name].text);
    return order ? order : (a->name > b->name) - (a->name < b->name);
}

static void count_path(struct tally *tallies, const struct path *path, uint32_t index,
                       struct estimate estimate)
{
    for (uint32_t i = path->depth; i-- > 0;) {
        struct tally *tally = &tallies[path->steps[i].name];
        if (tally->counted_path == index + 1)
            continue;
        tally->counted_path = index + 1;
        estimate_add(&tally->row.total, estimate);
        bool is_leaf = i + 1 == path->depth;
        if (is_leaf)
            estimate_add(&tally->row.self, estimate);
        if (is_leaf == tally->is_leaf ? fabs(estimate.value) > tally->heaviest : is_leaf) {
            tally->is_leaf = is_leaf;
            tally->heaviest = fabs(estimate.value);
            tally->row.path = index;
            tally->row.frame = path->steps[i].frame;
        }
    }
}

static struct function_table table_of(const struct view *view, const struct estimate *estimates,
                                      bool by_owner)
{
    struct function_table table = {0};
    struct tally *tallies = xcalloc(view->names.count, sizeof *tallies);
    for (uint32_t i = 0; i < view->paths.count; i++) {
        estimate_add(&table.total, estimates[i]);
        struct path path = view->paths.items[i];
        if (by_owner)
            path.depth = path_owner(view, i) + 1;
        if (estimates[i].value != 0)
            count_path(tallies, &path, i, estimates[i]);
    }
    for (uint32_t i = 0; i < view->names.count; i++) {
        tallies[i].row.name = i;
        table.largest_self = fmax(table.largest_self, tallies[i].row.self.value);
        if (tallies[i].row.self.value != 0 || tallies[i].row.total.value != 0)
            array_push(&table.rows, tallies[i].row);
    }
    free(tallies);
    if (table.rows.count > 1)
        qsort_r(table.rows.items, table.rows.count, sizeof *table.rows.items, compare_rows,
                (void *)view);
    return table;
}

struct function_table function_table_of(const struct view *view, const struct estimate *estimates)
{
    return table_of(view, estimates, false);
}

struct function_table owner_table_of(const struct view *view, const struct estimate *estimates)
{
    return table_of(view, estimates, true);
}

bool is_hog(const struct function_table *table, const struct function_row *row)
{
    double least_share = row->self.value == table->largest_self ? 0.05 : 0.1;
    return table->total.value > 0 && row->self.value >= least_share * table->total.value;
}
