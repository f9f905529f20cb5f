#include "preload/stack/recipes.h"

#include "preload/base/inherited.h"
#include "preload/stack/modules.h"
#include "preload/stack/signal_frame.h"
#include "preload/stack/stack.h"

_Static_assert(MODULE_LIMIT - 1 <= PACKED_MODULE >> __builtin_ctzll(PACKED_MODULE), "any fits");
_Static_assert(__builtin_ctzll(PACKED_MODULE) == FRAME_ADDRESS_BITS, "it needs no shift");

enum { FIRST_SET_BITS = 8, GROWTH_BITS = 2, SET_SIZE = 1 << RECIPE_SET_SHIFT };
enum { TABLE_COUNT = 1 + (RECIPE_SET_BITS - FIRST_SET_BITS) / GROWTH_BITS };

/* A table is outgrown when it has lost this many recipes, each of which must be read again. */
enum { DISPLACEMENT_LIMIT = 24 };

static _Alignas(SET_SIZE) struct recipe_slot first_sets[RECIPE_WAYS << FIRST_SET_BITS];
static struct recipe_table tables[TABLE_COUNT] = {
    {(char *)first_sets, sizeof first_sets - SET_SIZE}};
static unsigned displacements[TABLE_COUNT];

const struct recipe_table *current_recipe_table = tables;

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
           placed(recipe.kind == RECIPE_CALL && module->permanent && !module->is_profiler,
                  PACKED_IS_PLAIN) |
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

static size_t size_of(const struct recipe_table *table)
{
    return table->offset_mask + SET_SIZE;
}

/* The first way keeps the address that came first, and the second the latest.
 * Returns whether another address lost its place. */
static bool put(struct recipe_table table, uintptr_t address, packed_recipe recipe)
{
    struct recipe_slot *slot = recipe_set(table, address);
    uintptr_t held = LOAD_RELAXED(slot->check) ^ LOAD_RELAXED(slot->recipe);
    if (held != 0 && held != address) {
        slot++;
        held = LOAD_RELAXED(slot->check) ^ LOAD_RELAXED(slot->recipe);
    }
    __atomic_store_n(&slot->recipe, recipe, __ATOMIC_RELEASE);
    STORE_RELAXED(slot->check, recipe ^ address);
    return held != 0 && held != address;
}

static void drop_pages(const struct recipe_table *table)
{
    if (table != tables)
        SYS(SYS_madvise, table->sets, size_of(table), MADV_DONTNEED);
}

static COLD void grow(size_t from)
{
    struct recipe_table *old = &tables[from], *larger = old + 1;
    size_t size = size_of(old) << GROWTH_BITS;
    *larger = (struct recipe_table){map_inherited(size), size - SET_SIZE};
    if (!larger->sets)
        return;
    const struct recipe_slot *slots = (const struct recipe_slot *)old->sets;
    for (size_t i = 0; i < size_of(old) / sizeof *slots; i++) {
        packed_recipe recipe = __atomic_load_n(&slots[i].recipe, __ATOMIC_ACQUIRE);
        if (recipe)
            put(*larger, LOAD_RELAXED(slots[i].check) ^ recipe, recipe);
    }
    __atomic_store_n(&current_recipe_table, larger, __ATOMIC_RELEASE);
    drop_pages(old);
}

/* Only one thread sees the count arrive, so growing takes no lock. */
static void remember(uintptr_t address, packed_recipe recipe)
{
    const struct recipe_table *table = __atomic_load_n(&current_recipe_table, __ATOMIC_ACQUIRE);
    size_t index = table - tables;
    if (put(*table, address, recipe) && index + 1 < TABLE_COUNT &&
        ADD_RELAXED(displacements[index], 1) == DISPLACEMENT_LIMIT)
        grow(index);
}

void recipes_release(void)
{
    drop_pages(__atomic_load_n(&current_recipe_table, __ATOMIC_ACQUIRE));
}

/* The program's entry point makes one call, and has no caller. */
static bool is_in_start(const struct module *module, uintptr_t return_address)
{
    enum { START_SIZE = 64 };
    uintptr_t entry = getauxval(AT_ENTRY), first_return = entry + 1;
    if (return_address - entry > START_SIZE)
        return false;
    while (first_return < return_address && !code_follows_call(module->code, first_return))
        first_return++;
    return first_return == return_address;
}

static struct recipe read_recipe(const struct module *module, uintptr_t return_address)
{
    struct recipe recipe = cfi_recipe(module->unwind_index, return_address - 1);
    recognize_sigreturn(module->code, return_address, &recipe);
    if (recipe.kind == RECIPE_NONE && is_in_start(module, return_address))
        return (struct recipe){.kind = RECIPE_OUTERMOST};
    if (recipe.kind == RECIPE_NONE && module->has_v8)
        return (struct recipe){.kind = RECIPE_FRAME_POINTER};
    if (recipe.kind == RECIPE_NONE && code_follows_call(module->code, return_address))
        return code_infer_recipe(module->code, return_address);
    return recipe;
}

static NOINLINE struct recipe learn(uintptr_t return_address, unsigned *module)
{
    /* A call can be the last instruction of its function, so look just before the return. */
    *module = module_holding(return_address - 1);
    if (*module == NO_MODULE)
        return (struct recipe){.kind = RECIPE_NONE};
    struct recipe recipe = read_recipe(module_numbered(*module), return_address);
    packed_recipe kept = packed(recipe, *module);
    /* An empty one still displaces what an unloaded library left at this address. */
    remember(return_address, fits(recipe, kept) ? kept : 0);
    return recipe;
}

struct recipe recipe_for(uintptr_t return_address, unsigned *module)
{
    packed_recipe kept = recipe_recall(recipe_table(), return_address);
    unsigned held_by = packed_field(kept, PACKED_MODULE);
    bool is_current =
        held_by != NO_MODULE && (held_by == *module || module_numbered(held_by)->permanent ||
                                 module_still_holds(held_by, return_address - 1));
    if (!is_current)
        return learn(return_address, module);
    *module = held_by;
    return unpacked(kept);
}
