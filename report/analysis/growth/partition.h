/* Sorts a run's tracks into sites. Their keys at each level are the function, its line, its caller,
 * the caller's line, and so on outwards. The tracks that agree down to some level are a site. One
 * that is too small to test, or lies too deep, is not sorted further: it is a bundle. */
#ifndef ANALYSIS_PARTITION_H
#define ANALYSIS_PARTITION_H

#include "report/analysis/growth/sites.h"

/* Makes the search's bundles, in the order of their keys, and counts the sites to be tested. */
void partition_tracks(struct search *search);

/* Counts outwards from the blamed step. NULL past the root. */
const struct step *step_of(const struct search *search, const struct track *track,
                           uint32_t outwards);

/* Whether one track comes before another in the order of all their keys. */
bool track_precedes(const struct search *search, const struct track *a, const struct track *b);

bool is_worth_testing(const struct search *search, struct site site);

/* The level at which a site falls into parts, or NONE if it is one bundle. */
uint32_t split_level(const struct search *search, struct site site);

/* Takes from `rest` its first bundles that share a key. Returns false when none is left. */
bool take_part(const struct search *search, struct site *rest, uint32_t level, struct site *part);

static inline const struct track *first_track(struct site site)
{
    return site.bundles[0]->tracks[0];
}

#endif
