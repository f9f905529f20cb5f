#include "preload/stack/recipes.h"

#include "preload/stack/modules.h"
#include "preload/stack/stack.h"

_Static_assert(MODULE_LIMIT - 1 <= PACKED_MODULE >> __builtin_ctzll(PACKED_MODULE), "any fits");

enum { WORD = sizeof(uintptr_t) };

struct recipe_slot recipe_slots[1 << RECIPE_SET_BITS][RECIPE_WAYS];

static packed_recipe placed(int64_t value, uint64_t mask)
{
    return (uint64_t)value << __builtin_ctzll(mask) & mask;
}

static packed_recipe packed(struct recipe recipe, unsigned number)
{
    const struct module *module = module_numbered(number);
    return placed(recipe.cfa_offset / WORD, PACKED_CFA_WORDS) |
           placed(recipe.return_offset / WORD, PACKED_RETURN_WORDS) |
           placed(recipe.fp_offset / WORD, PACKED_FP_WORDS) |
           placed(recipe.cfa_base, PACKED_CFA_BASE) |
           placed(recipe.return_base, PACKED_RETURN_BASE) | placed(recipe.fp_base, PACKED_FP_BASE) |
           placed(recipe.cfa_is_stored, PACKED_CFA_IS_STORED) | placed(recipe.kind, PACKED_KIND) |
           placed(module->permanent && !module->is_profiler, PACKED_IS_PERMANENT) |
           placed(number, PACKED_MODULE);
}

static struct recipe unpacked(packed_recipe recipe)
{
    return (struct recipe){
        .cfa_offset = (int32_t)packed_offset(recipe, PACKED_CFA_WORDS),
        .return_offset = (int32_t)packed_offset(recipe, PACKED_RETURN_WORDS),
        .fp_offset = (int32_t)packed_offset(recipe, PACKED_FP_WORDS),
        .cfa_base = packed_field(recipe, PACKED_CFA_BASE),
        .return_base = packed_field(recipe, PACKED_RETURN_BASE),
        .fp_base = packed_field(recipe, PACKED_FP_BASE),
        .cfa_is_stored = packed_field(recipe, PACKED_CFA_IS_STORED),
        .kind = packed_field(recipe, PACKED_KIND),
    };
}

static bool fits(struct recipe recipe, packed_recipe kept)
{
    struct recipe again = unpacked(kept);
    return again.cfa_offset == recipe.cfa_offset && again.return_offset == recipe.return_offset &&
           again.fp_offset == recipe.fp_offset;
}

/* The first way keeps the address that came first, and the second the latest. */
static void remember(uintptr_t address, packed_recipe recipe)
{
    struct recipe_slot *slot = recipe_set(address);
    uintptr_t held = LOAD_RELAXED(slot->check) ^ LOAD_RELAXED(slot->recipe);
    slot += held != 0 && held != address;
    STORE_RELAXED(slot->recipe, recipe);
    STORE_RELAXED(slot->check, recipe ^ address);
}

static NOINLINE struct recipe learn(uintptr_t return_address, unsigned *module)
{
    /* A call can be the last instruction of its function, so look just before the return. */
    *module = module_holding(return_address - 1);
    if (*module == NO_MODULE)
        return (struct recipe){.kind = RECIPE_NONE};
    struct recipe recipe = cfi_recipe(module_numbered(*module)->unwind_index, return_address - 1);
    packed_recipe kept = packed(recipe, *module);
    /* An empty one still displaces what an unloaded library left at this address. */
    remember(return_address, fits(recipe, kept) ? kept : 0);
    return recipe;
}

struct recipe recipe_for(uintptr_t return_address, unsigned *module)
{
    packed_recipe kept = recipe_recall(return_address);
    unsigned held_by = packed_field(kept, PACKED_MODULE);
    bool is_current =
        held_by != NO_MODULE && (held_by == *module || module_numbered(held_by)->permanent ||
                                 module_still_holds(held_by, return_address - 1));
    if (!is_current)
        return learn(return_address, module);
    *module = held_by;
    return unpacked(kept);
}
