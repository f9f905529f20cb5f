/* Which roots share the nodes that no one of them holds alone. */
#ifndef HOLDERS_SHARING_H
#define HOLDERS_SHARING_H

#include "report/holders/graph/pairs.h"
#include "report/holders/graph/reach.h"

/* One more than are ever named, to tell that there are others. */
enum { SHARER_LIMIT = 4 };

/* The lowest few of a set of numbers, in order. */
struct sharers {
    uint32_t count, names[SHARER_LIMIT];
};

struct sharing {
    uint32_t *sets; /* for each node, an index into `known` */
    struct map known;
    struct pair_map unions;
    ARRAY(uint32_t) union_sets;
};

/* `names` has a number for each root, which is the same for roots of one name. */
void sharing_find(struct sharing *sharing, const struct graph *graph, const struct reach *reach,
                  const uint32_t *dominators, const uint32_t *names);
void sharing_free(struct sharing *sharing);

static inline const struct sharers *sharers_of(const struct sharing *sharing, uint32_t node)
{
    return sharing->known.keys.items[sharing->sets[node]].bytes;
}

#endif
