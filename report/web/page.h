/* The report as one HTML file that needs no network. */
#ifndef WEB_PAGE_H
#define WEB_PAGE_H

#include "report/holders/graph/holders.h"
#include "report/web/comparisons.h"
#include "report/web/document.h"

#include <stdio.h>

/* All zeros selects the defaults. */
struct page_options {
    bool without_source;           /* quote no lines of source code */
    const struct holders *holders; /* that the profile was made from, or NULL */
};

/* The page holds every metric, heap and moment. The selection's metric, heaps and time choose the
 * view that it opens on, and the other selectors limit what is in it. Both functions fail for a bad
 * selector, before writing anything. The caller checks `out` for write errors. */
bool page_write(FILE *out, const struct profile *profile, const struct selection *selection,
                const struct page_options *options, struct error *error);

/* The same up to the writing, which is document_write()'s. Free the data also after a failure. */
bool page_pack(struct page_data *data, const struct profile *profile,
               const struct selection *selection, const struct page_options *options,
               struct error *error);

/* The page of a comparison, under the selectors of its views. */
bool page_write_diff(FILE *out, const struct diff *diff, const struct diff_source *source,
                     const struct page_options *options, struct error *error);

#endif
