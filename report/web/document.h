/* The HTML round the page's data. */
#ifndef WEB_DOCUMENT_H
#define WEB_DOCUMENT_H

#include "report/analysis/findings/findings.h"
#include "report/web/packer.h"

#include <stdio.h>

/* The findings, and the view's largest functions, are also written as plain markup: for a preview
 * that runs no script, and for grep. `view` may be NULL. */
bool document_write(FILE *out, const struct packer *data, const struct findings *findings,
                    const struct view *view, struct error *error);

#endif
