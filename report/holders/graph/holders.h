/* Who keeps what. The dominator tree of a graph, which has a vertex for every block, is collapsed
 * into a tree of names:
 *
 *   sessions -> session -> session -> ...          sessions         all the sessions
 *                  `-> payload  `-> payload    =>    `-> payload    all the payloads
 *
 * A holder retains the bytes that would be lost without it. */
#ifndef HOLDERS_HOLDERS_H
#define HOLDERS_HOLDERS_H

#include "report/base/strings.h"
#include "report/holders/graph/reach.h"

#define NO_HOLDER UINT32_MAX

/* What a reader knows of a node and of the edge that leads to it. Equal texts must be one pointer,
 * so take them from `holders.strings`. They are names in the code, and never the program's data. */
struct description {
    const char *field;     /* NULL looks through the edge, as inside a container */
    const char *type;      /* "struct session"; NULL for a node that is no block */
    const char *container; /* "std::map", if the edge leads into one */
    bool is_storage;       /* a table or buffer, which is not one of a container's elements */
    bool is_generic;       /* its type, such as Object, is too common to make a list of two */
    bool is_untyped;       /* `type` only gives its size, which unlike blocks may share */
    bool is_essential;     /* the field is on the path even if other edges lead to the node too */
    uint64_t more_blocks;  /* that the node stands for, besides one */
    uint64_t pinned;       /* free bytes that stay resident because of this block */
};

/* A block whose allocation was recorded. */
struct sampled_node {
    uint32_t node;
    const char *function;
    double bytes;  /* that it stands for */
    bool is_exact; /* it stands for itself alone */
};

struct heap_reader {
    /* Called once for each node but the roots, and for `from` before those that it leads to. */
    void (*describe)(void *context, struct arrival arrival, struct description *description);
    void *context;
    const struct sampled_node *samples;
    size_t sample_count;
};

struct share {
    const char *name;
    double bytes;
    uint64_t blocks; /* of a type; 0 for a function */
};

/* An ARRAY with a name. The largest is first. */
struct shares {
    struct share *items;
    size_t count, capacity;
};

enum holder_kind { HOLDER_ROOT, HOLDER_SHARED, HOLDER_THREAD, HOLDER_FIELD, HOLDER_LOST };

struct holder {
    const char *name;
    enum holder_kind kind;
    uint32_t parent;  /* a lower index, or NO_HOLDER */
    const char *file; /* or NULL */
    uint32_t line;
    uint64_t retained, blocks, pinned; /* these include the inner holders' */
    const char *shape;                 /* "list", "tree", a container's name, or NULL */
    struct share elements;             /* of that shape; may be zeros */
    bool matters;                      /* only then are the next two filled in */
    struct shares types, functions;
};

/* The blocks of one type that a holder keeps itself. */
struct holding {
    uint32_t holder;
    const char *type;
    uint64_t bytes, blocks, pinned;
    uint64_t elements;     /* the blocks that were not described as storage */
    uint64_t links, forks; /* blocks that one of this type leads to; those not its first */
    bool is_storage, is_untyped;
};

/* These two are always there. The second is inside the first. */
enum { LOST_HOLDER, LOST_CYCLES_HOLDER };

/* All zeros is an empty one. */
struct holders {
    struct strings strings;
    ARRAY(struct holder) all;
    ARRAY(struct holding) holdings;
    ARRAY(uint32_t) ranking; /* those that matter, but for the lost ones; the largest first */
    uint64_t total, blocks, pinned;
    struct shares pinning_functions;

    /* The reader fills in the rest. */
    const char *program;
    long pid;
    const char *heap;    /* "glibc", "jemalloc" */
    double pause;        /* seconds for which the process stood still */
    uint64_t releasable; /* bytes in resident pages that are wholly free */
    bool is_collected;   /* by a garbage collector, so that nothing can be lost */
    bool is_rough;       /* the bounds of some blocks were guessed */
    bool is_partial;     /* some memory could not be read or understood */
    bool lost_is_unknown;
    const char *unseen_runtime; /* whose heap is left out, or NULL */
    ARRAY(const char *) notes;  /* sentences for the user */
};

/* Weakens some of the graph's edges. */
void holders_find(struct holders *holders, struct graph *graph, const struct heap_reader *reader);
void holders_free(struct holders *holders);

void holders_note(struct holders *holders, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum { HOLDER_DEPTH_LIMIT = 24 };

/* Fills in the holders from a root down to this one, and returns how many they are. */
size_t holder_path(const struct holders *holders, uint32_t holder,
                   const struct holder *path[HOLDER_DEPTH_LIMIT]);

#endif
