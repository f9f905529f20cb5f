/* A node's dominator is the nearest one that every path from the roots to it passes through. */
#ifndef HOLDERS_DOMINATORS_H
#define HOLDERS_DOMINATORS_H

#include "report/holders/graph/graph.h"

/* Returns each node's immediate dominator, which the caller frees. It is NO_NODE for a root, for a
 * node that only several roots together hold, and for a lost one. Passes over edges of GRIP_NONE.
 */
uint32_t *dominators_find(const struct graph *graph);

#endif
