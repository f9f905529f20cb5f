/* What the roots reach, and by which path: the shortest of the firmest. */
#ifndef HOLDERS_REACH_H
#define HOLDERS_REACH_H

#include "report/holders/graph/graph.h"

struct arrival {
    uint32_t node;
    uint32_t from;  /* NO_NODE for a root, and for the first of a group of lost nodes */
    uint32_t label; /* of the edge */
};

struct reach {
    struct arrival *arrivals; /* one for each node, and after the one for its `from` */
    uint32_t reached;         /* the arrivals from this one on are lost */
    uint32_t first_in_cycle;  /* and from this one on, they are in a cycle or hang from one */
    uint8_t *grips;           /* of each node; GRIP_NONE if it is lost */
};

/* Also sets to GRIP_NONE each edge from a reached node that is on none of the firmest paths. */
void reach_find(struct graph *graph, struct reach *reach);
void reach_free(struct reach *reach);

#endif
