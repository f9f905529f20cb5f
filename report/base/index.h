/* Finds items by their hash, for whoever keeps the items. All zeros is an empty one. map.h is the
 * same for keys that it keeps itself.
 *
 *   slots   | hash, 2 |  empty  | hash, 1 |  empty  |    linear probing; at most half are taken */
#ifndef BASE_INDEX_H
#define BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 is an empty slot */
};

struct index {
    struct index_slot *slots;
    size_t slot_count, taken;
};

/* Whether the item of that number is the one that `key` describes. */
typedef bool index_test(const void *context, uint32_t number, const void *key);

void index_grow(struct index *index);
void index_free(struct index *index);

/* The item's slot, or else the empty one that it would get. There must be slots. */
static inline struct index_slot *index_slot(const struct index *index, uint32_t hash,
                                            index_test *is_it, const void *context, const void *key)
{
    for (size_t i = hash;; i++) {
        struct index_slot *slot = &index->slots[i & (index->slot_count - 1)];
        if (slot->number_plus_one == 0 ||
            (slot->hash == hash && is_it(context, slot->number_plus_one - 1, key)))
            return slot;
    }
}

/* Returns the item's number, which is `next` if it is new. The caller then adds the item. */
static inline uint32_t index_intern(struct index *index, uint32_t hash, uint32_t next,
                                    index_test *is_it, const void *context, const void *key)
{
    if (2 * index->taken >= index->slot_count)
        index_grow(index);
    struct index_slot *slot = index_slot(index, hash, is_it, context, key);
    if (slot->number_plus_one == 0) {
        *slot = (struct index_slot){hash, next + 1};
        index->taken++;
    }
    return slot->number_plus_one - 1;
}

#endif
