/* Holders as text and as JSON. */
#ifndef OUTPUT_HOLDERS_H
#define OUTPUT_HOLDERS_H

#include "report/holders/graph/holders.h"
#include "report/output/json.h"

/* `limit` is the most roots to show; 0 is all of them. */
void print_holders(FILE *out, const struct holders *holders, size_t limit);
json_t *holders_json(const struct holders *holders, size_t limit);

#endif
