/* What `run --lost` found as each process exited, by the function that allocated it. */
#ifndef ANALYSIS_LOST_H
#define ANALYSIS_LOST_H

#include "report/analysis/growth/leaks.h"

struct lost_site {
    uint32_t name; /* of its owner, in view.names */
    uint32_t path; /* that lost the most */
    double path_bytes;
    struct amount amount;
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
};

/* `suppressions` may be NULL. */
void lost_find(const struct view *view, const struct suppressions *suppressions, struct lost *lost);
void lost_free(struct lost *lost);

/* The lost bytes and the leaks' growth together, with what is both counted once. */
double lost_and_grown(const struct view *view, const struct lost *lost, const struct leaks *leaks);

#endif
