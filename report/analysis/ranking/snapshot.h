/* One moment of a profile, with its history summed away. */
#ifndef ANALYSIS_SNAPSHOT_H
#define ANALYSIS_SNAPSHOT_H

#include "report/profile/view.h"

/* What one stack had allocated, or freed at some age, by then. */
struct snapshot_row {
    uint32_t stack;
    uint32_t kind;
    const char *labels; /* the stack's, and the tags that tell its process from the others */
    struct amount amount;
};

/* Several processes become one, which has the facts and tags that they have in common. */
struct snapshot {
    const struct profile *profile;
    struct strings strings;
    struct pairs facts, tags, notes;
    unsigned has;
    double time; /* since FACT_START */
    bool has_vitals;
    struct vitals vitals;
    ARRAY(struct snapshot_row) rows;
};

/* Keeps all heaps unless some are selected. Free it also after a failure. */
bool snapshot_take(struct snapshot *snapshot, const struct profile *profile,
                   const struct selection *selection, struct error *error);
void snapshot_free(struct snapshot *snapshot);

#endif
