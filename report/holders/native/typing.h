/* Types flow from the variables along the pointers: a block is what the member that first led to it
 * was declared to point at, unless its vtable says more. */
#ifndef HOLDERS_TYPING_H
#define HOLDERS_TYPING_H

#include "report/holders/native/reading.h"

/* What many blocks have in common. */
struct layout {
    uint32_t type;
    bool is_array;
    const char *name; /* NULL if it goes by its size alone */
    bool is_part;     /* the named type is only a part of the block */
};

struct typing {
    struct reading *reading;
    struct block_type {
        uint32_t layout; /* an index into `layouts`; the first is that of a block without a type */
        uint32_t origin; /* the offset at which a value of the type starts */
    } * blocks;
    ARRAY(struct layout) layouts;
    struct pair_map layout_index;
};

/* Also corrects the graph's grips. A word that a type says is a pointer holds firmly. One in
 * padding, in text or in a vector's spare room is most likely left from an earlier block. */
void typing_find(struct typing *typing, struct reading *reading);
void typing_free(struct typing *typing);

/* `offset` is an edge's label. */
struct member typing_member(struct typing *typing, uint32_t block, uint32_t offset);

#endif
