/* The contexts whose variables are roots.
 *
 * To V8, a module's variables are fields of a context, which every function of the module points
 * at, so their dominator says nothing. The same goes for a function that runs once and sets the
 * program up. But a factory that has been called once so far is told through what keeps its result.
 */
#ifndef HOLDERS_V8_SCOPES_H
#define HOLDERS_V8_SCOPES_H

#include "report/holders/graph/tallies.h"
#include "report/holders/v8/heap.h"

struct scope {
    uint32_t node;
    uint32_t users;                  /* closures and inner contexts */
    const struct js_class *function; /* one of them */
    bool is_collected; /* a variable from outside it has a collection of its closures */
    bool is_held_otherwise;
    bool is_root;
};

/* All zeros is an empty one. */
struct scopes {
    ARRAY(struct scope) all; /* of the contexts that are alone of their kind, by node */
    struct tallies scripts;
};

void scopes_find(struct scopes *scopes, const struct js_heap *heap);
void scopes_free(struct scopes *scopes);

/* A module that is loaded again and again is a leak like any other, and has a holder. */
bool is_loaded_once(struct scopes *scopes, const struct js_class *class);

#endif
