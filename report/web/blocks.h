/* How each path's blocks spread over sizes and lifetimes. Packed, with the fields of packer.h, for
 * the sizes of what is live, the lifetimes of all that was allocated, and the sizes of that:
 *
 *   count, then each cell:  series (signed: less that of the cell before), bin, bytes,
 *                           objects (in 1/OBJECT_UNIT),
 *                           the size of its blocks if all have the same, or else 0
 *
 * What an input cannot tell has no cells. */
#ifndef WEB_BLOCKS_H
#define WEB_BLOCKS_H

#include "report/web/history.h"

/* The first two are taken at the view's time, so that a clean-up does not end the lives of a leak's
 * blocks, and the last up to `until`. */
void blocks_pack(struct packer *out, const struct view *view, double until,
                 const struct history *history);

/* The label of each bin, under "size" and "lifetime". */
json_t *bins_json(void);

#endif
