/* A view's changes, summed into buckets of time so that a page stays small however long the run.
 * A series is one path. Packed, with the fields of packer.h:
 *
 *   count, then each series:  path
 *       if there are several processes, what it holds at the selected moment:
 *           bytes and objects, each with its variance, and the bytes that are not resident
 *   count of rows in all, then for each bucket a count and that many rows:
 *       series, less that of the row before
 *       for bytes, then for objects (in 1/OBJECT_UNIT):
 *           allocated, allocated less freed, variance of the first, variance of all now live
 *       the temporary blocks (in 1/OBJECT_UNIT), and their variance
 *       the change in the live bytes that are not resident
 *       until a 0:  buckets back, variances of the bytes and objects that were freed here and may
 *                   date from that bucket */
#ifndef WEB_HISTORY_H
#define WEB_HISTORY_H

#include "report/web/outline.h"
#include "report/web/packer.h"

/* Boundary 0 is before everything. Boundary i follows bucket i - 1, and so every moment that ends
 * no later than its time. */
struct history {
    ARRAY(double) times;       /* of the boundaries */
    ARRAY(double) starts;      /* when each bucket's first change happened */
    uint32_t *series_plus_one; /* for each of the view's paths */
    bool has_objects, has_residence;
};

/* `paths` gives the page's number for each of the view's paths, all below `path_count`. The
 * history shares its allowance of rows with `peers` in all. */
struct history history_pack(struct packer *out, const struct view *view,
                            const struct outline *outline, const uint32_t *paths, size_t path_count,
                            size_t peers);

/* For two snapshots of one run, which have no history between them. Adds to each of the page's
 * paths `sign` times its frees up to `until` that may be older than `age` seconds. */
void history_add_old_frees(struct amount *sums, const struct view *view, const uint32_t *paths,
                           double until, double age, double sign);

void history_free(struct history *history);

#endif
