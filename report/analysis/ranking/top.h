/* A view's functions, ranked, and for a wrapper the caller on whose behalf it allocates. */
#ifndef ANALYSIS_TOP_H
#define ANALYSIS_TOP_H

#include "report/profile/functions.h"

struct top {
    const struct view *view;
    struct estimate *estimates; /* for each path */
    double *from_main_caller;   /* for each name, how much of its self its main caller asked for */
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

/* The step that is to blame on a function's heaviest path. */
const struct step *top_main_caller(const struct top *top, const struct function_row *row);

#endif
