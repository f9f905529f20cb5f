/* Functions: which are one and the same, what tells namesakes apart, and their figures in a view.
 */
#ifndef PROFILE_FUNCTIONS_H
#define PROFILE_FUNCTIONS_H

#include "report/profile/view.h"

/* Returns, for each of the profile's functions, the one that stands for it. An inline function in
 * many modules is one, and so is a function in several builds of its module. The caller frees it.
 */
uint32_t *identify_functions(const struct profile *profile);

/* Sets each name's label, which then belongs to `texts`. */
void label_names(struct view *view, struct strings *texts);

/* The functions of two views, numbered alike. They are matched by name and file. */
struct matching {
    uint32_t *numbers[2];       /* for each name of the older view, and of the newer */
    ARRAY(const char *) labels; /* for each number */
    struct strings texts;
};

struct matching match_functions(const struct view *older, const struct view *newer, bool same_run);
void matching_free(struct matching *matching);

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

/* The same, with each path ending at its owner. */
struct function_table owner_table_of(const struct view *view, const struct estimate *estimates);

/* A hog has a tenth of the total by itself, or is the largest with at least a twentieth. */
bool is_hog(const struct function_table *table, const struct function_row *row);

#endif
