#include "report/profile/chunks.h"

bool view_open_chunks(struct view *chunks, const struct view *view)
{
    struct selection selection = view->selection;
    selection.chunks = CHUNKS_ONLY;
    selection.heaps = 0;
    selection.at = NULL;
    selection.metric = view->metric == METRIC_PEAK ? METRIC_LIVE : view->metric;
    array_each(stack, &view->profile->stacks)
        selection.heaps |= stack->is_chunk && stack->heap != HEAP_POOL ? 1U << stack->heap : 0;
    if (!selection.heaps || !view_hides_chunks(view) ||
        !view_open_beside(chunks, view, &selection, &(struct error){0}))
        return false;
    if (view->selection.at || view->metric == METRIC_PEAK)
        chunks->at = view->at;
    return true;
}
