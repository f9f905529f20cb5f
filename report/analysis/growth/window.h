/* A window of births, on one clock. It ends at a horizon: the age past which few blocks are still
 * freed, so that what survives of it is there to stay.
 *
 *   0                                                                    1
 *   | warm-up       | first third | second third | last third | horizon |
 *                   '--------------- the window ---------------'
 */
#ifndef ANALYSIS_WINDOW_H
#define ANALYSIS_WINDOW_H

#include "report/analysis/growth/survival.h"

enum { THIRDS = 3, SLICES_PER_THIRD = 8, SLICES = THIRDS * SLICES_PER_THIRD, HORIZONS = 25 };

/* How many times the survivors must outweigh the blocks that were freed past the horizon. Whatever
 * is steady has 1, and so has a sawtooth in its second tooth; the rest allows for uneven teeth. */
enum { ODDS = 3 };

struct window {
    const struct ledger *ledger;
    enum clock clock;
    double from, to, horizon;

    double outlived[HORIZONS];               /* the bytes that were freed past each horizon */
    struct estimate *survivors, *old_deaths; /* summed up to the start of each period */
};

struct window window_open(const struct ledger *ledger, enum clock clock);
void window_close(struct window *window);

/* Makes it a share of all that lies before the horizon, and takes the horizon at which its
 * survivors most outweigh the later deaths, counted `odds` times. Returns false if they do at none.
 */
bool window_place(struct window *window, double share, double odds);

/* Makes it the longest window at the first horizon that no freed block has passed. Returns false if
 * there is none, or if it is shorter than a warm-up. */
bool window_place_past_deaths(struct window *window);

struct estimate window_survivors(const struct window *window, double from, double to);

/* By how much the old memory grew: the survivors born then, less the old blocks that were freed
 * while those came of age. */
struct estimate window_gain(const struct window *window, double from, double to);

/* Its survivors. The two largest bursts of them count only as far as the rest bears them out, so
 * that a load or two prove nothing. */
double window_spread_survivors(const struct window *window);

/* The variance that turnover adds to a floor's rise. */
double window_wander(const struct window *window);

/* On the window's clock. */
double window_age_at(const struct window *window, const struct death *death);

#endif
