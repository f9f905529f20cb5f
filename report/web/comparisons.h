/* What `diff` finds under each metric and each choice of heaps, for a page to show as it is. Each
 * comparison is packed, with the fields of packer.h, as a text of JSON and then, for each heap,
 * these columns of its paths:
 *
 *   the path's number, less that of the one before;  whether it changed
 *   before (in 1/OBJECT_UNIT);  its variance;  after (likewise);  its variance
 *   within one run the variance of what died, or else the bytes that were allocated
 *   the objects that were (in 1/OBJECT_UNIT)
 *
 * Comparisons share most of their columns. So a column is 0 and a text the first time, and from
 * then on its number, from 1, among those texts. */
#ifndef WEB_COMPARISONS_H
#define WEB_COMPARISONS_H

#include "report/analysis/ranking/diff.h"
#include "report/web/packer.h"

/* Among a comparison's heaps, the chunks of pools in place of their blocks. */
enum { CHUNKS_AS_HEAP = HEAP_COUNT };

struct diff_result {
    const struct diff *diff;     /* NULL if the inputs cannot answer */
    const struct profile *notes; /* holds nothing but the warnings about this comparison */
};

/* Compares the same inputs again. With `heaps` 0 they are the metric's usual ones. The result lasts
 * until the next call. */
struct diff_source {
    struct diff_result (*compare)(void *context, enum metric metric, unsigned heaps);
    void *context;
};

/* A view with every heap, and the page's number for each of its paths. */
struct numbered_view {
    const struct view *view;
    const uint32_t *paths;
};

/* `metrics` lists those that the page offers, by name. `asked` are the heaps that the selectors
 * named, or 0. Returns a short description of each comparison. */
json_t *comparisons_pack(struct packer *out, const struct diff_source *source,
                         const json_t *metrics, unsigned asked,
                         const struct numbered_view sides[2]);

#endif
