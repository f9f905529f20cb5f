/* The part of `leaks` that `run --lost` adds. Both do nothing if that was not asked for. */
#ifndef OUTPUT_LOST_H
#define OUTPUT_LOST_H

#include "report/analysis/growth/lost.h"
#include "report/output/json.h"

void print_lost(FILE *out, const struct view *view, const struct lost *lost);
void add_lost_json(json_t *document, const struct view *view, const struct lost *lost);

/* "75 B lost in 3 blocks". The caller frees it. */
char *lost_headline(const struct lost *lost);

#endif
