/* How old a process's live blocks are: what each stretch of its past allocated, less what was freed
 * of that, which format/births.h tells. */
#ifndef PROFILE_AGES_H
#define PROFILE_AGES_H

#include "report/profile/view.h"

/* The live bytes of one path and one age bucket. The variance is the path's, shared out. */
struct aged {
    uint32_t path, bucket;
    struct amount amount;
};

/* An ARRAY. */
struct ages {
    struct aged *items;
    size_t count, capacity;
    unsigned first_bucket; /* the ticks are too wide to tell the younger ones from it */
};

/* At the view's time, which is `own_time` on the process's clock. The caller frees the array. */
struct ages ages_of(const struct view *view, uint32_t process, double own_time);

#endif
