#include "report/commands/command.h"
#include "report/profile/split.h"

bool open_ranked_view(const struct invocation *invocation, const struct profile *profile,
                      struct view *view, struct error *error)
{
    enum axis axis = axis_named(profile, invocation->selection.by);
    struct invocation unsplit = *invocation;
    if (axis)
        unsplit.selection.by = NULL;
    if (!open_selected_view(&unsplit, profile, view, error))
        return false;
    if (!axis || view_split(view, axis, error))
        return true;
    view_close(view);
    return false;
}
