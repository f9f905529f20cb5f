/* Little's law: what a site holds is the rate at which blocks arrive, times their stay. So a site
 * that rises without old survivors has either more traffic, or a backlog whose wait gets longer. */
#ifndef ANALYSIS_QUEUE_H
#define ANALYSIS_QUEUE_H

#include "report/analysis/growth/bundle.h"
#include "report/analysis/growth/survival.h"

struct queue {
    const struct run *run; /* which has births */
    struct site site;
    const struct ledger *births;
    const struct estimate *levels; /* for each period */
};

/* Whether a rise is that of short stays under a rising load. */
bool follows_traffic(const struct queue *queue, const struct growth *growth);

/* Under an uneven load, a consumer that is too slow gains ground now and then, so its floor does
 * not rise steadily. But the wait keeps getting longer. That is a leak if the blocks also leave in
 * turn and at one pace, and either sign alone leaves it undecided. So does a backlog that was
 * never worked off, since no block of a queue gets old enough to clear it. */
struct growth growth_of_backlog(const struct queue *queue, const struct criteria *criteria);

#endif
