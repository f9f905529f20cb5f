#include "report/profile/split.h"

#include "report/profile/paths.h"

static uint32_t add_bin_name(struct view *view, const struct distribution *distribution,
                             unsigned number)
{
    char *text = xasprintf("%s=%s", axis_name(distribution->axis),
                           distribution_label(distribution, number).text);
    const char *kept = strings_add(&view->private->labels, text);
    free(text);
    array_push(&view->names, (struct name){kept, kept, NONE});
    return view->names.count - 1;
}

bool view_split(struct view *view, enum axis axis, struct error *error)
{
    struct view_private *private = view->private;
    struct distribution *distribution = view->distribution = xcalloc(1, sizeof *distribution);
    if (!distribution_open(distribution, view, axis, error))
        return false;
    uint32_t names[BIN_COUNT];
    memset(names, 0xff, sizeof names);
    private->split = xcalloc(view->paths.count + distribution->cells.count, sizeof *private->split);
    array_each(cell, &distribution->cells) {
        if (names[cell->number] == NONE)
            names[cell->number] = add_bin_name(view, distribution, cell->number);
        struct path path = view->paths.items[cell->path];
        struct step *steps = arena_allocate(&private->steps, (path.depth + 1) * sizeof *steps);
        steps[0] = (struct step){names[cell->number], NONE};
        memcpy(steps + 1, path.steps, path.depth * sizeof *steps);
        private->split[view->paths.count] = amount_estimate(&cell->bin.amount, view->metric);
        array_push(&view->paths, (struct path){steps, path.depth + 1, path.stack});
    }
    free(private->owners);
    private->owners = NULL;
    return true;
}
