/* The names, places and call paths of one or two views, numbered once for the page. They are
 * matched by their text, so that two builds of a program share them. Packed, all as numbers:
 *
 *   count, then each place:  name, file, line
 *   count, steps in all, then each path:
 *       steps shared with the path before, count of the others, each of those,
 *       steps from the leaf to the site, heap, 1 for the chunks of pools, thread, type
 *
 * A place calls few others, so a step is 0 and its place the first time that it follows its caller,
 * and from then on its number, from 1, among the places that have followed that caller.
 * Names index the document's "names". Files, threads and types index its "texts". */
#ifndef WEB_CATALOGUE_H
#define WEB_CATALOGUE_H

#include "report/profile/functions.h"
#include "report/web/packer.h"

/* All zeros is an empty one. */
struct catalogue {
    struct map names, texts, places;
    ARRAY(struct listed_path) paths; /* equal ones become one when they are packed */
    struct arena keys;               /* of those */
    ARRAY(char) origins;             /* a letter for each name */
    ARRAY(struct quotable) quotable; /* for each place */
    uint32_t *rank;                  /* where each path was packed */
    size_t path_count;
};

/* Returns the index into `rank` for each path of the view, whose names have these `numbers` in the
 * matching. The caller frees it. */
uint32_t *catalogue_add(struct catalogue *catalogue, const struct view *view,
                        const struct matching *matching, const uint32_t *numbers);

/* Packs the paths in sorted order, sets `rank` and `path_count`, and frees `paths`. Adds "names",
 * "origins" and "texts" to the document. */
void catalogue_pack(struct catalogue *catalogue, struct packer *out, json_t *document);

/* The source code round the largest sites, by place. The views' profiles must still be there. */
json_t *catalogue_sources(const struct catalogue *catalogue);

void catalogue_free(struct catalogue *catalogue);

#endif
