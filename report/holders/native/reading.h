/* What the files of this folder share. Node i of the graph is block i, and the roots come last. */
#ifndef HOLDERS_READING_H
#define HOLDERS_READING_H

#include "report/holders/allocators/heap.h"
#include "report/holders/names/types.h"
#include "report/holders/native/native.h"

/* An edge from a block is labelled with its pointer's offset, or with this. */
#define NO_OFFSET UINT32_MAX

/* The one root for all of an interpreter's variables and frames. Their names, such as that of a
 * list of free dictionaries, would pass for the answer. */
#define PYTHON_ROOT "Python's objects (variables unknown)"

struct pointer {
    uint64_t address; /* where it is */
    uint32_t block;
    uint32_t offset; /* in the block, or NO_OFFSET */
    enum grip grip;
};

/* An edge from a root is labelled with the index of one of these. */
struct root_pointer {
    struct pointer at;
    struct member member; /* zeros without a type */
    uint32_t root;
};

struct live_sample {
    uint64_t address, size;
    uint64_t bytes; /* that it stands for */
    uint32_t stack; /* its number in the recording */
    bool is_exact;
};

/* An ARRAY with a name. */
struct sampled_nodes {
    struct sampled_node *items;
    size_t count, capacity;
};

struct reading {
    struct holders *holders;
    struct target *target;
    struct image image;
    struct modules modules;
    struct types types;
    struct native_heap heap;
    struct graph graph;
    struct ranges ignored;       /* the profiler's own memory */
    struct ranges stacks;        /* whole, of living threads and of those that have ended */
    struct ranges ended_threads; /* their descriptors */

    ARRAY(struct live_sample) samples; /* in order of address */
    uint64_t exiting_thread;           /* its thread pointer, under `run --lost` */

    struct pair_map root_index;
    ARRAY(struct root_pointer) root_pointers;
};

/* pointers.c. Returns false for a value that leads to no block. */
bool follow(const struct reading *reading, uint64_t value, struct pointer *pointer);
void scan(struct reading *reading, struct range range,
          void (*found)(struct reading *, const struct pointer *, void *context), void *context);
void add_blocks_to_graph(struct reading *reading);

/* roots.c. The texts are copied. `member` may be NULL. */
uint32_t root_named(struct reading *reading, struct root root);
void root_holds(struct reading *reading, uint32_t root, const struct pointer *pointer,
                const struct member *member);
void root_holds_all_in(struct reading *reading, uint32_t root, struct range range);
void add_other_roots(struct reading *reading);
void add_roots_to_graph(struct reading *reading);

/* globals.c */
void add_global_roots(struct reading *reading);

/* stacks.c. The first is for a draft. The second returns nothing for a thread without one. */
void want_thread_descriptors(struct image *image);
struct range stack_of(const struct reading *reading, const struct thread *thread);
void find_stacks(struct reading *reading);

/* threads.c */
void add_thread_roots(struct reading *reading);

/* unsettled.c */
struct call_frames;
void add_allocator_at_work(struct reading *reading, const struct thread *thread,
                           const struct call_frames *frames);

/* samples.c. The first is for a draft. */
void want_samples(struct reading *reading);
void read_samples(struct reading *reading);
uint32_t block_of_sample(const struct reading *reading, const struct live_sample *sample);
struct sampled_nodes name_samples(struct reading *reading, const struct native_options *options);

/* describe.c */
void describe_and_find_holders(struct reading *reading, struct sampled_nodes samples);

#endif
