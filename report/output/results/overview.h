/* An overview as text and as JSON. */
#ifndef OUTPUT_OVERVIEW_H
#define OUTPUT_OVERVIEW_H

#include "report/analysis/process/overview.h"

#include <jansson.h>
#include <stdio.h>

void print_process_details(FILE *out, const struct process_overview *entry);

/* A line for each process, the largest first, and their sum. Leaves out those past `limit`. */
void print_process_table(FILE *out, const struct overview *overview, size_t limit);

json_t *overview_json(const struct overview *overview);

#endif
