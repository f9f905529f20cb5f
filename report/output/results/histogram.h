/* A distribution of sizes or lifetimes, as bars and as JSON. */
#ifndef OUTPUT_HISTOGRAM_H
#define OUTPUT_HISTOGRAM_H

#include "report/output/json.h"
#include "report/profile/distribution.h"

void print_histogram(FILE *out, const struct distribution *distribution);

/* The bins that hold anything, from the smallest or shortest, as `top` has its groups. */
json_t *histogram_json(const struct distribution *distribution);

#endif
