#include "report/profile/cleanup.h"

#include "report/profile/lifetime.h"

bool view_follows_cleanup(const struct view *view, uint32_t process)
{
    if (view->selection.at || view->before_teardown || (process == NONE && view->any_runs))
        return false;
    double before = 0, after = 0;
    array_each(index, &view->processes) {
        if (process != NONE && process != *index)
            continue;
        const struct life *life = &view->lives[*index];
        before += view_level(view, *index, life->start + view_process_teardown(view, *index)).live;
        after += view_level(view, *index, life->end).live;
    }
    return before > 2 * after;
}
