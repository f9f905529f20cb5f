/* A view's figures, summed by function. */
#ifndef PROFILE_FUNCTIONS_H
#define PROFILE_FUNCTIONS_H

#include "report/profile/view.h"

struct function_row {
    uint32_t name;         /* index into view.names */
    struct estimate self;  /* of the paths that end in it */
    struct estimate total; /* of the paths that hold it, each counted once */
    uint32_t path;         /* the heaviest that ends in it, or else that holds it */
    uint32_t frame;        /* its frame in that path, for a file and line; or NONE */
};

struct function_table {
    struct estimate total;
    double largest_self;
    ARRAY(struct function_row) rows; /* by self, then total, largest first; none that is all zero */
};

/* `estimates` has one item for each path, as from view_estimates(). Free `rows` afterwards. */
struct function_table function_table_of(const struct view *view, const struct estimate *estimates);

/* The same, with each path ending at its step `leaves[path]`. */
struct function_table function_table_to(const struct view *view, const struct estimate *estimates,
                                        const uint32_t *leaves);

/* A hog has a tenth of the total by itself, or is the largest with at least a twentieth. */
bool is_hog(const struct function_table *table, const struct function_row *row);

#endif
