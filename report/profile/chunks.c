#include "report/profile/chunks.h"

unsigned heaps_with_chunks(const struct profile *profile)
{
    unsigned heaps = 0;
    array_each(stack, &profile->stacks)
        heaps |= stack->is_chunk && stack->heap != HEAP_POOL ? 1U << stack->heap : 0;
    return heaps;
}

bool view_open_chunks(struct view *chunks, const struct view *view)
{
    struct selection selection = view->selection;
    selection.chunks = CHUNKS_ONLY;
    selection.heaps = heaps_with_chunks(view->profile);
    selection.at = NULL;
    selection.metric = view->metric == METRIC_PEAK ? METRIC_LIVE : view->metric;
    if (!selection.heaps || !view_hides_chunks(view) ||
        !view_open_beside(chunks, view, &selection, &(struct error){0}))
        return false;
    if (view->selection.at || view->metric == METRIC_PEAK)
        chunks->at = view->at;
    return true;
}
