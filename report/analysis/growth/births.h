/* Says which of a track's allocations were freed, and when. */
#ifndef ANALYSIS_BIRTHS_H
#define ANALYSIS_BIRTHS_H

#include "report/analysis/growth/run.h"

struct births {
    /* Of the track that was matched last. A run without births has no survivors, and its frees are
     * taken to be as old as their age buckets allow. */
    ARRAY(double) surviving; /* for each event: of an allocation's bytes, at the teardown */
    struct deaths deaths;

    const struct run *run;
    ARRAY(struct dated) claims; /* by track */
    uint32_t *first_claims;     /* for each track, and one more */
    uint32_t *cohort_starts;    /* for each step, the first step of its cohort */
    double *owed; /* for each step: bytes to take from its allocations, or else earlier ones */
    const struct event *events;
    size_t event_count; /* of the track's, those before the teardown */
};

struct births births_open(const struct view *view, const struct run *run);
void births_match(struct births *births, const struct track *track);
void births_close(struct births *births);

#endif
