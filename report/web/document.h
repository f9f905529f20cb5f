/* The HTML round the page's data. */
#ifndef WEB_DOCUMENT_H
#define WEB_DOCUMENT_H

#include "report/analysis/findings/findings.h"
#include "report/web/packer.h"

#include <stdio.h>

/* All of a page that depends on the profile. All zeros is an empty one. */
struct page_data {
    struct packer deflated;
    char *fallback; /* markup */
};

/* The findings, and the view's largest functions, are also written as plain markup: for a preview
 * that runs no script, and for grep. `view` may be NULL. */
bool page_data_make(struct page_data *data, const struct packer *packed,
                    const struct findings *findings, const struct view *view, struct error *error);
void page_data_free(struct page_data *data);

/* With an `edition`, which is the data's entity tag, the page asks its server for later ones. */
void document_write(FILE *out, const struct page_data *data, const char *edition);

#endif
