/* Goes along the paths, and knows of each object what the code calls it: see spelling.h. */
#ifndef HOLDERS_V8_KEYS_H
#define HOLDERS_V8_KEYS_H

#include "report/holders/graph/pairs.h"
#include "report/holders/v8/heap.h"

/* V8's name for the function that sets a class's fields. It does not say which class. */
#define FIELDS_INITIALIZER "<instance_members_initializer>"

struct keys {
    const struct js_heap *heap;
    uint32_t emitter_events;
    uint32_t *node_namings;
    struct pair_map naming_index, step_index;
    ARRAY(struct naming {
        owner_id owner;
        unsigned authors; /* whose code counts; none in generated code */
    })
    namings;
    ARRAY(struct key_step {
        uint32_t naming;
        bool is_spelled;
    })
    steps;
};

/* Once the graph has its roots. */
void keys_start(struct keys *keys, struct js_heap *heap);
void keys_free(struct keys *keys);

/* Takes the arrivals in their order. Returns whether the edge's name is one from the code. */
bool keys_follow(struct keys *keys, struct arrival arrival);

#endif
