/* What `run --lost` found as each process exited, by the function that allocated it. */
#ifndef ANALYSIS_LOST_H
#define ANALYSIS_LOST_H

#include "report/analysis/growth/leaks.h"

enum { MOST_LOST_WAYS = 4 }; /* that are shown of a site */

/* What a site lost for one caller. */
struct lost_way {
    uint32_t path; /* that lost the most */
    struct amount amount;
};

struct lost_site {
    uint32_t name; /* of its owner, in view.names */
    uint32_t path; /* of its first way */
    struct amount amount;
    ARRAY(struct lost_way) ways; /* the largest first */
};

/* The largest first. */
struct lost_sites {
    struct lost_site *items;
    size_t count, capacity;
};

struct lost {
    bool was_asked; /* else the rest is zeros */
    struct lost_sites found, suppressed;
    struct amount total; /* of `found` */
    uint64_t processes;  /* that loaded the library */
    size_t unchecked;    /* processes in which more may be lost */
    uint32_t first_unchecked;
    const char *doubt; /* why, for that one */

    /* The bytes of the user's objects that outlived a Python interpreter, and were not found lost.
     * Its collector points to every container, so they may be all the same. */
    double outliving;
};

/* `suppressions` may be NULL. What CPython itself loses is always suppressed. */
void lost_find(const struct view *view, const struct suppressions *suppressions, struct lost *lost);
void lost_free(struct lost *lost);

/* The bytes that were lost on paths through a leak's function. */
double lost_of_leak(const struct view *view, const struct lost *lost, const struct leak *leak);

/* The lost bytes and the leaks' growth together, with what is both counted once. */
double lost_and_grown(const struct view *view, const struct lost *lost, const struct leaks *leaks);

#endif
