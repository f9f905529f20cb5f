/* A view's paths as bare lists of names, which is all that some formats can hold. */
#ifndef PROFILE_NAMED_STACKS_H
#define PROFILE_NAMED_STACKS_H

#include "report/profile/view.h"

struct named_stack {
    const uint32_t *names; /* root first; indexes into view.names */
    uint32_t depth;
    double value;
};

struct named_stacks {
    ARRAY(struct named_stack) stacks; /* in alphabetical order; each value is whole and not 0 */
    struct map index;
};

/* `labels` has a text for each of the view's names. Paths whose texts are the same become one. */
struct named_stacks named_stacks_of(const struct view *view, char *const *labels);
void named_stacks_free(struct named_stacks *stacks);

#endif
