/* The ticks of a history, placed on two clocks that each run from 0 to 1.
 *
 * One is the time. The other is the work done: the memory that the process took and gave back. It
 * stands still while the process is idle, so that an idle stretch says nothing either way. */
#ifndef ANALYSIS_CLOCKS_H
#define ANALYSIS_CLOCKS_H

#include "report/profile/view.h"

/* What happens in this share of a run may be its start-up. */
#define WARM_UP 0.25

enum clock { BY_TIME, BY_WORK, CLOCK_COUNT };

struct stretch {
    double from, to;
};

/* What is left of a stretch after its warm-up. */
static inline struct stretch later_part(struct stretch time)
{
    return (struct stretch){time.from + WARM_UP * (time.to - time.from), time.to};
}

struct period {
    struct stretch time; /* seconds of the view */
    double work;
    double busy; /* the seconds of it, and of the gap before it, in which the process allocated */
};

struct clocks {
    struct stretch time;
    ARRAY(struct period) periods; /* in order */

    /* These are set by clocks_close. */
    struct stretch *places[CLOCK_COUNT]; /* of each period */
    double work, busy;
};

/* What a tick of a recording adds to the clocks. `offset` is its process's start in the view. */
struct period period_of_tick(const struct process *process, size_t tick, double offset);

/* The part of a run between two times, as one period. */
struct period period_between(const struct clocks *clocks, struct stretch time);

/* About how many bytes were both taken and given back in a period. */
double turnover_in(struct period period);

/* A period that spans an idle stretch, as between two readings, was ended by new work. */
struct stretch busy_stretch(const struct clocks *clocks, size_t period);

void clocks_close(struct clocks *clocks);
void clocks_free(struct clocks *clocks);

/* The first period that ends after a place on a clock, or the count if none does. */
size_t period_at(const struct clocks *clocks, enum clock clock, double place);

/* How much of a stretch lies before a point, from 0 to 1. */
double share_before(struct stretch stretch, double point);

double place_of_time(const struct clocks *clocks, double time);
double place_on_clock(const struct clocks *clocks, enum clock clock, double time);
double time_of_place(const struct clocks *clocks, enum clock clock, double place);

#endif
