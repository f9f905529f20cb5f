/* Which objects of a copy are alive, as V8's collector would find: it follows no weak reference,
 * and the value of a WeakMap only if its key is alive. The live ones are numbered by address. */
#ifndef HOLDERS_V8_MARKING_H
#define HOLDERS_V8_MARKING_H

#include "report/holders/graph/pairs.h"
#include "report/holders/v8/heap.h"
#include "report/holders/v8/outside/objects.h"

enum { MARK_GROUPS = CHUNK_ALIGNMENT / WORD_SIZE / 64 };

/* A bit for each word of a chunk. */
struct chunk_marks {
    uint64_t live[MARK_GROUPS];
    uint64_t keys[MARK_GROUPS];   /* of a WeakMap */
    uint32_t before[MARK_GROUPS]; /* how many live objects come earlier */
};

struct found_root {
    tagged value;
    enum js_root_kind kind;
    tagged function; /* whose frame it is in, or 0 */
};

struct weak_entry {
    tagged value;
    uint32_t next; /* with the same key, plus 1 */
};

struct marking {
    const struct v8_memory *memory;
    struct chunk_marks *marks; /* for each chunk */
    uint64_t count, pointers;
    ARRAY(struct found_root) roots;
    ARRAY(tagged) work;
    struct pair_map key_index;
    ARRAY(uint32_t) first_entries; /* of each key, plus 1 */
    ARRAY(struct weak_entry) entries;
    struct map weak_tables;
    bool is_torn; /* a collection had taken the map of a live object away */
};

void mark_live_objects(struct marking *marking, const struct v8_memory *memory);
void marking_free(struct marking *marking);

/* NO_NODE for one that is not alive, or is a constant of V8's such as `undefined`. */
uint32_t node_of(const struct marking *marking, struct object object);

/* The bytes of an object in which to look for pointers, and which of them are weak after all. */
struct extent strong_extent(const struct marking *marking, struct object object, struct object map);
bool is_weak_field(enum v8_type type, uint64_t offset);

/* The first of the entries that an object is the key of, plus 1; or 0. */
uint32_t first_weak_entry(struct marking *marking, struct object key);

#endif
