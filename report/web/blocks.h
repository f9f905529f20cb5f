/* How each path's blocks spread over sizes and lifetimes. Packed, with the fields of packer.h, for
 * the sizes of what is live, the lifetimes of all that was allocated, and the sizes of that:
 *
 *   count, then each cell:  path, bin, bytes, objects (in 1/OBJECT_UNIT),
 *                           the size of its blocks if all have the same, or else 0
 *
 * What an input cannot tell has no cells. */
#ifndef WEB_BLOCKS_H
#define WEB_BLOCKS_H

#include "report/profile/view.h"
#include "report/web/packer.h"

/* The first two are taken at the view's time, so that a clean-up does not end the lives of a leak's
 * blocks, and the last up to `until`. `paths` gives the
 * page's number for each of the view's. */
void blocks_pack(struct packer *out, const struct view *view, double until, const uint32_t *paths);

/* The label of each bin, under "size" and "lifetime". */
json_t *bins_json(void);

#endif
