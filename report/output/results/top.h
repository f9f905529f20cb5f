/* A table of functions as text, as JSON and as a flame graph. */
#ifndef OUTPUT_TOP_H
#define OUTPUT_TOP_H

#include "report/analysis/ranking/top.h"

#include <stdio.h>

/* "hog.c:12", or for a wrapper "from load_index (hog.c:12) and others". The caller frees it. */
char *top_place(const struct top *top, const struct function_row *row);

/* Prints at most `limit` functions (0 for all). Those that only call others are left out unless
 * `with_callers`. */
void print_top_text(FILE *out, const struct top *top, size_t limit, bool with_callers);

void print_top_json(FILE *out, const struct top *top, size_t limit);
void write_top_svg(FILE *out, const struct top *top);

#endif
