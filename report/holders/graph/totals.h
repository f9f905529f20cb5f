/* From holdings to each holder's totals, shape, types and allocating functions. */
#ifndef HOLDERS_TOTALS_H
#define HOLDERS_TOTALS_H

#include "report/holders/graph/holders.h"

/* `holdings` has the index of each node's holding. */
void holders_add_up(struct holders *holders, const struct heap_reader *reader,
                    const uint32_t *holdings);

#endif
