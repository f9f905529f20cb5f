/* The recipe for each return address, kept so that .eh_frame is read only once. Safe from any
 * thread, takes no lock, and is kept across fork.
 *
 * A slot is two words: the packed recipe, and its XOR with the address. A reader that gets one word
 * from each of two writers finds that they do not give its address, which is a miss. The
 * recipe also publishes the module that it names.
 *
 * The table starts small, and gives way to a larger one when recipes displace each other. A reader
 * may still be in the old one, so that keeps its addresses and gives up only its pages. */
#ifndef PRELOAD_RECIPES_H
#define PRELOAD_RECIPES_H

#include "preload/base/compiler.h"
#include "preload/base/hash.h"
#include "preload/stack/cfi.h"

enum { RECIPE_SET_BITS = 14 /* at the most */, RECIPE_WAYS = 2 };

/* A recipe and its module in one word. The rare one whose offsets do not fit is not kept.
 * These are masks, since gcc makes twice the instructions of bit-fields. */
typedef uint64_t packed_recipe;

#define PACKED_CFA_WORDS 0x000000000000ffffULL /* the three offsets are signed */
#define PACKED_CFA_BASE 0x0000000000010000ULL
#define PACKED_FP_BASE 0x0000000000060000ULL
#define PACKED_RETURN_WORDS 0x00000000fff80000ULL
#define PACKED_RETURN_BASE 0x0000000300000000ULL
#define PACKED_CFA_IS_STORED 0x0000000400000000ULL
#define PACKED_FP_WORDS 0x0000fff800000000ULL
#define PACKED_MODULE 0x0fff000000000000ULL /* where a frame_t has it */
#define PACKED_KIND 0x7000000000000000ULL
#define PACKED_IS_PLAIN 0x8000000000000000ULL /* a call, in a permanent module of the host */

static inline unsigned packed_field(packed_recipe recipe, uint64_t mask)
{
    return (recipe & mask) >> __builtin_ctzll(mask);
}

/* In bytes. */
static inline intptr_t packed_offset(packed_recipe recipe, uint64_t mask)
{
    int64_t at_the_top = (int64_t)(recipe << __builtin_clzll(mask));
    return (at_the_top >> (__builtin_clzll(mask) + __builtin_ctzll(mask))) * (int)sizeof(uintptr_t);
}

struct recipe_slot {
    uint64_t check;
    packed_recipe recipe;
};

enum { RECIPE_SET_SHIFT = 5 };
_Static_assert(RECIPE_WAYS * sizeof(struct recipe_slot) == 1 << RECIPE_SET_SHIFT, "a set's size");

struct recipe_table {
    char *sets;
    uintptr_t offset_mask; /* the offset of the last set */
};

extern HIDDEN const struct recipe_table *current_recipe_table;

static inline struct recipe_table recipe_table(void)
{
    return *__atomic_load_n(&current_recipe_table, __ATOMIC_ACQUIRE);
}

static inline struct recipe_slot *recipe_set(struct recipe_table table, uintptr_t return_address)
{
    uint32_t hash = short_fibonacci_hash(return_address, RECIPE_SET_BITS + RECIPE_SET_SHIFT);
    return (struct recipe_slot *)(table.sets + (hash & table.offset_mask));
}

/* Gives 0 if nothing is kept. Unless it is plain, the recipe may be for a library
 * that has since given its place to another. */
static inline packed_recipe recipe_recall(struct recipe_table table, uintptr_t return_address)
{
    struct recipe_slot *set = recipe_set(table, return_address);
    for (int way = 0; way < RECIPE_WAYS; way++) {
        packed_recipe recipe = __atomic_load_n(&set[way].recipe, __ATOMIC_ACQUIRE);
        if (likely((LOAD_RELAXED(set[way].check) ^ recipe) == return_address))
            return recipe;
    }
    return 0;
}

/* The recipe that holds now. *module comes in as one that was found on this walk, and so is still
 * there, or as NO_MODULE; it goes out as the module of this address. */
struct recipe recipe_for(uintptr_t return_address, unsigned *module);

/* Gives back the pages of the table. */
void recipes_release(void);

#endif
