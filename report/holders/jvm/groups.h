/* Makes the graph. A node for each object would take more memory than the dump has bytes. But
 * objects of one class that are held by the same fields of the same groups have the same holders,
 * so they become one group, and the graph has a node for each group:
 *
 *   table -+-> Node -> Order -> byte[]
 *          +-> Node -> Order -> byte[]    =>    table -> 3 Nodes -> 3 Orders -> 3 byte[]
 *          `-> Node -> Order -> byte[] */
#ifndef HOLDERS_JVM_GROUPS_H
#define HOLDERS_JVM_GROUPS_H

#include "report/holders/jvm/dump.h"

struct group {
    uint32_t class;           /* NO_CLASS for a root */
    uint32_t count;           /* of objects */
    uint32_t hold;            /* the last of a chain of them, while the graph is made */
    bool is_linked : 1;       /* some hold others */
    bool is_forked : 1;       /* some hold several others */
    bool is_in_set : 1;       /* these are set as it is described */
    bool is_part : 1;         /* of a collection or a wrapping */
    bool has_no_elements : 1; /* it is, or lies in, an element that has no fields to show */
};

/* One way in which an object is held, and the ways before it. Chains share their beginnings. */
struct hold {
    uint32_t previous, group, field;
};

struct groups {
    ARRAY(struct group) all;  /* one for each node */
    ARRAY(struct hold) holds; /* the first stands for none */
    uint32_t *of_objects;     /* for those that are held */
    uint64_t garbage;         /* the bytes of the others */
    uint64_t native;          /* the bytes of direct buffers */
};

/* Leaves the graph without edges, so that the dump's objects can be freed before those are made. */
void groups_find(struct groups *groups, struct java_dump *dump, struct graph *graph);
void groups_add_edges(struct groups *groups, struct graph *graph);
void groups_free(struct groups *groups);

/* buffers.c: leaves in the dump's list only the buffers that own their memory. */
void keep_owning_buffers(struct java_dump *dump, const struct groups *groups);

/* describe.c */
void describe_groups(struct holders *holders, struct java_dump *dump, struct groups *groups,
                     struct graph *graph, const struct sampled_node *samples, size_t sample_count);

#endif
