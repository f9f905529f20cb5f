/* On a collected heap an object's death shows only at a collection, so growth is evidence of a leak
 * only as far as it has survived one. */
#ifndef ANALYSIS_COLLECTIONS_H
#define ANALYSIS_COLLECTIONS_H

#include "report/analysis/growth/run.h"
#include "report/analysis/growth/survival.h"

/* Whether the site had grown at its pace, and stayed so, at the last collection of its heap. */
bool survived_collection(const struct view *view, const struct run *run, struct site site,
                         const struct growth *growth);

/* Whether anything old was freed on the site's heap in the later two thirds of its growth. Until
 * then, garbage that outlived the young generation looks live. */
bool saw_major_collection(const struct view *view, const struct run *run, struct site site,
                          const struct growth *growth);

/* Whether one caller after another had the site build at least `least` bytes. The heap then only
 * rises until the collector gets round to it: a sawtooth whose falls have yet to come. */
bool grows_in_phases(const struct run *run, struct site site, double until, double least);

#endif
