/* Pools are carved from chunks: blocks and mappings that are in the recording too (format/pools.h).
 * So that nothing counts twice, a view of the pool heap leaves them out. */
#ifndef PROFILE_CHUNKS_H
#define PROFILE_CHUNKS_H

#include "report/profile/view.h"

static inline bool view_hides_chunks(const struct view *view)
{
    return view->selection.chunks == CHUNKS_HIDDEN ||
           (view->selection.chunks == CHUNKS_UNLESS_POOLS && view->heaps >> HEAP_POOL & 1);
}

static inline bool view_has_stack(const struct view *view, const struct stack *stack)
{
    if (view->selection.chunks == CHUNKS_FOR_POOLS)
        return stack->heap != HEAP_POOL && (stack->is_chunk || view->heaps >> stack->heap & 1);
    return view->heaps >> stack->heap & 1 &&
           (stack->is_chunk ? !view_hides_chunks(view) : view->selection.chunks != CHUNKS_ONLY);
}

/* A bit for each heap that has chunks, but for the pool heap. */
unsigned heaps_with_chunks(const struct profile *profile);

/* Opens a view of the chunks that `view` hides, at its time, but for those that are other pools'
 * blocks. It borrows from `view`. Returns false, with nothing to close, if there are none. */
bool view_open_chunks(struct view *chunks, const struct view *view);

#endif
