/* One process as a few numbers, for the systems that keep time series. */
#ifndef OUTPUT_METRICS_H
#define OUTPUT_METRICS_H

#include "report/profile/view.h"

/* Stands for all the functions that have no series of their own. */
#define OTHER_SITES "[other]"

enum { DEFAULT_SITES = 10 };

enum figure_id {
    FIGURE_LIVE_BYTES,
    FIGURE_LIVE_OBJECTS,
    FIGURE_ALLOCATED_BYTES, /* these two count from the process's start */
    FIGURE_ALLOCATED_OBJECTS,
    FIGURE_COUNT
};

/* "live_bytes", ... */
const char *figure_key(enum figure_id figure);

/* False if the process's file cannot give this figure. */
bool process_has_figure(const struct process *process, enum figure_id figure);

/* A heap, or a function that allocates. */
struct metric_row {
    const char *name;
    double figures[FIGURE_COUNT];
};

/* Whole, never negative, and within 64 bits. */
double row_figure(const struct metric_row *row, enum figure_id figure);

/* A process's figures at one time, which only moves forward. */
struct metrics {
    const struct view *view;
    uint32_t process;
    bool by_owner; /* a site is then an owner, and not the function that allocated */
    double time;
    struct metric_row heaps[HEAP_COUNT]; /* one that was never used has no name */
    ARRAY(struct metric_row) sites;      /* every function that allocated */
    struct map site_index;
};

void metrics_start(struct metrics *metrics, const struct view *view, uint32_t process);
void metrics_advance(struct metrics *metrics, double time);
void metrics_free(struct metrics *metrics);

struct metric_rows {
    ARRAY(struct metric_row) rows;
};

/* Returns the sites that have a series, and last the sum of the rest; the caller frees the array.
 *
 * The `top` sites by live bytes, and by allocated bytes, join `chosen` (a set of 64-bit hashes of
 * names) and keep their series from then on. So that a shifting top makes no endless series, that
 * stops at 4 * top. A last `top` places are kept for a site that comes to hold a tenth of the live
 * heap, as a late leak does. */
struct metric_rows metrics_choose_sites(const struct metrics *metrics, size_t top,
                                        struct map *chosen);

#endif
