/* Opens the view that a command line asks for. */
#include "report/commands/command.h"
#include "report/profile/owner.h"
#include "report/profile/split.h"

static void warn_of_empty_view(struct profile *notes, const struct view *view)
{
    unsigned heaps = heaps_present(view->profile);
    if (heaps == 0) {
        profile_warn(notes, NULL, "the input holds no allocations");
    } else if (heaps & view->heaps) {
        profile_warn(notes,
                     "--focus, --ignore and --thread match any part of a name, and mind the case.",
                     "no stack passes the selectors");
    } else {
        char *hint = xasprintf("Try --heap %s.", heap_name(__builtin_ctz(heaps)));
        profile_warn(notes, hint, "the input holds nothing of the selected heap");
        free(hint);
    }
}

bool open_noted_view(const struct invocation *invocation, const struct profile *profile,
                     struct view *view, struct profile *notes, struct error *error)
{
    if (!view_open(view, profile, &invocation->selection, error))
        return false;
    /* Whatever judges a process looks at its mappings too. */
    bool judges_mappings = view->selection.judges && !view->selection.heaps &&
                           heaps_present(profile) == 1U << HEAP_MMAP;
    if (view->paths.count == 0 && !judges_mappings)
        warn_of_empty_view(notes, view);
    const char *option = invocation->symbols.skip_names ? NULL : idle_owner_option(view);
    if (option)
        profile_warn(notes, NULL, "%s matches no function, source file or module", option);
    return true;
}

bool open_selected_view(const struct invocation *invocation, const struct profile *profile,
                        struct view *view, struct error *error)
{
    struct profile notes = {0};
    bool opened = open_noted_view(invocation, profile, view, &notes, error);
    print_warnings(&notes);
    profile_free(&notes);
    return opened;
}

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

bool open_history(const struct invocation *invocation, const struct profile *profile,
                  struct view *view, struct error *error)
{
    struct invocation whole = *invocation;
    whole.selection.judges = true;
    if (whole.selection.metric == METRIC_PEAK)
        whole.selection.metric = METRIC_LIVE;
    return open_selected_view(&whole, profile, view, error);
}
