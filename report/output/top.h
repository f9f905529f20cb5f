/* A table of functions as text, as JSON and as a flame graph. */
#ifndef OUTPUT_TOP_H
#define OUTPUT_TOP_H

#include "report/profile/functions.h"

#include <stdio.h>

struct top {
    const struct view *view;
    struct estimate *estimates; /* for each path */
    uint32_t *blamed;           /* for each path, the step that the user can change */
    double *from_main_caller; /* for each name, how much of its self has the same blame as its row's
                                 path */
    struct function_table table;
    struct function_table groups; /* under --by, a row for each value; the figure is its `total` */
    const char *by;
};

/* `by` is the selection's. */
struct top top_of(const struct view *view, const char *by);
void top_free(struct top *top);

/* Charges what wrappers and standard libraries allocated to the code that called them. */
void top_blame_callers(struct top *top);
void top_sort_by_total(struct top *top);

/* Whether a function mostly allocates on behalf of its callers. */
bool top_is_wrapper(const struct top *top, const struct function_row *row);

/* "hog.c:12", or for a wrapper "from load_index (hog.c:12) and others". The caller frees it. */
char *top_place(const struct top *top, const struct function_row *row);

/* Prints the table alone, with at most `limit` functions (0 for all). Those that only call others
 * are left out unless `with_callers`. */
void print_top_table(FILE *out, const struct top *top, size_t limit, bool with_callers);
void print_top_groups(FILE *out, const struct top *top, size_t limit);

void print_top_json(FILE *out, const struct top *top, size_t limit);
void write_top_svg(FILE *out, const struct top *top);

#endif
