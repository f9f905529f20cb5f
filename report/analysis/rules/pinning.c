/* Blocks that are allocated at one time become neighbours. So a block that is still live lies among
 * freed ones as far as the bytes allocated in its tick have been freed since the peak. */
#include "report/analysis/rules/pinning.h"

#include <math.h>

struct fate {
    double released, kept; /* the shares of a path's bytes */
};

static struct fate fate_of(const struct inquiry *inquiry, uint32_t path)
{
    double allocated = inquiry->paths[FIGURE_ALLOCATED][path];
    double live = fmax(inquiry->paths[FIGURE_LIVE][path], 0);
    if (allocated <= 0 || path_heap(inquiry->view, path) != HEAP_MALLOC)
        return (struct fate){0};
    return (struct fate){fmax(inquiry->paths[FIGURE_AT_PEAK][path] - live, 0) / allocated,
                         live / allocated};
}

double *pinning_blocks(const struct inquiry *inquiry, uint32_t process)
{
    const struct view *view = inquiry->view;
    double *blocks = xcalloc(view->paths.count, sizeof *blocks);
    array_each(moment, &view->moments) {
        if (moment->process != process || moment->tick == NONE ||
            !view_counts(view, moment, view->at))
            continue;
        double released = 0, kept = 0;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            double bytes = at.change->kind == CHANGE_ALLOCATED ? at.change->amount->bytes : 0;
            released += bytes * fate_of(inquiry, at.path).released;
            kept += bytes * fate_of(inquiry, at.path).kept;
        }
        for (struct walk at = walk_of(view, moment); released > 0 && walk_next(&at);) {
            if (at.change->kind == CHANGE_ALLOCATED)
                blocks[at.path] += at.change->amount->objects * fate_of(inquiry, at.path).kept *
                                   released / (released + kept);
        }
    }
    return blocks;
}
