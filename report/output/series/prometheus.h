/* Processes' present figures in Prometheus's text format. */
#ifndef OUTPUT_PROMETHEUS_H
#define OUTPUT_PROMETHEUS_H

#include "report/profile/view.h"

#include <stdio.h>

/* Remembers which sites of each process have a series. Set `sites`, and the rest to zeros. */
struct prometheus {
    size_t sites;
    struct map processes;
    ARRAY(struct map) chosen_sites; /* two for each process: its functions, and its owners */
};

/* A process that has ended is left out once its program has started again on that host. */
void prometheus_write(struct prometheus *prometheus, FILE *out, const struct view *view);

void prometheus_free(struct prometheus *prometheus);

#endif
