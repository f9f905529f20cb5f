#include "preload/stack/unwind.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/thread.h"
#include "preload/stack/cfi.h"
#include "preload/stack/modules.h"

enum {
    CACHE_BITS = 15,
    SLOT_BEING_WRITTEN = 1,
    PAGE = 4096,
    WORD = sizeof(uintptr_t),
    PROBED_GAP_LIMIT = 64 * PAGE,
    GUESSED_FRAME_LIMIT = 1 << 20,
};

/* Recipes by return address, two ways to a set. Readers take no lock: they check the address again
 * after copying. The cache is kept across fork. */
static struct slot {
    uintptr_t address;
    uint64_t recipe[2];
} cache[1 << CACHE_BITS];

_Static_assert(sizeof(struct recipe) == sizeof cache[0].recipe, "a recipe is two words");

struct registers {
    uintptr_t ip, sp, fp;
};

/* Addresses that are known to be readable. */
struct window {
    uintptr_t start, end;
};

static struct slot *set_for(uintptr_t address)
{
    return &cache[(address * 0x9e3779b97f4a7c15ULL >> (64 - CACHE_BITS + 1)) * 2];
}

static inline bool recall(uintptr_t address, struct recipe *recipe)
{
    struct slot *slot = set_for(address);
    if (unlikely(__atomic_load_n(&slot->address, __ATOMIC_ACQUIRE) != address) &&
        __atomic_load_n(&(++slot)->address, __ATOMIC_ACQUIRE) != address)
        return false;
    uint64_t words[] = {__atomic_load_n(&slot->recipe[0], __ATOMIC_ACQUIRE),
                        __atomic_load_n(&slot->recipe[1], __ATOMIC_ACQUIRE)};
    memcpy(recipe, words, sizeof words);
    return LOAD_RELAXED(slot->address) == address;
}

static void remember(uintptr_t address, struct recipe recipe)
{
    struct slot *slot = set_for(address);
    uintptr_t held = LOAD_RELAXED(slot->address);
    if (held != 0 && held != address)
        held = LOAD_RELAXED((++slot)->address);
    if (held == SLOT_BEING_WRITTEN ||
        !__atomic_compare_exchange_n(&slot->address, &held, SLOT_BEING_WRITTEN, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    uint64_t words[2];
    memcpy(words, &recipe, sizeof words);
    __atomic_store_n(&slot->recipe[0], words[0], __ATOMIC_RELEASE);
    __atomic_store_n(&slot->recipe[1], words[1], __ATOMIC_RELEASE);
    __atomic_store_n(&slot->address, address, __ATOMIC_RELEASE);
}

static NOINLINE struct recipe learn(uintptr_t return_address)
{
    /* A call can be the last instruction of its function, so look just before the return. */
    unsigned module = module_holding(return_address - 1);
    if (module == NO_MODULE)
        return (struct recipe){.kind = RECIPE_NONE};
    struct recipe recipe = cfi_recipe(module_numbered(module)->unwind_index, return_address - 1);
    recipe.module = module;
    remember(return_address, recipe);
    return recipe;
}

static NOINLINE struct window widened(struct window window, uintptr_t address)
{
    uintptr_t page = address & ~(uintptr_t)(PAGE - 1);
    if (page >= window.end && page - window.end < PROBED_GAP_LIMIT) {
        while (window.end <= page && sys_is_readable(window.end))
            window.end += PAGE;
        if (page < window.end)
            return window;
    }
    return sys_is_readable(page) ? (struct window){page, page + PAGE} : (struct window){0, 0};
}

static inline bool holds(struct window window, uintptr_t address)
{
    return address - window.start < window.end - window.start;
}

static inline __attribute__((no_sanitize("address", "thread"))) bool
load(struct window *window, uintptr_t address, uintptr_t *value)
{
    address &= ~(uintptr_t)(WORD - 1);
    if (unlikely(!holds(*window, address)) && !holds(*window = widened(*window, address), address))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static inline bool step_from_call(struct registers *at, struct recipe recipe, struct window *window)
{
    uintptr_t cfa = (recipe.cfa_base == BASE_SP ? at->sp : at->fp) + recipe.cfa_offset;
    at->sp = cfa;
    return load(window, cfa + recipe.return_offset, &at->ip) &&
           (recipe.fp_base == BASE_NONE || load(window, cfa + recipe.fp_offset, &at->fp));
}

static inline bool step_in_general(struct registers *at, struct recipe recipe,
                                   struct window *window)
{
    uintptr_t bases[] = {[BASE_SP] = at->sp, [BASE_FP] = at->fp, [BASE_CFA] = 0};
    uintptr_t cfa = bases[recipe.cfa_base] + recipe.cfa_offset;
    if (recipe.cfa_is_stored && !load(window, cfa, &cfa))
        return false;
    at->sp = bases[BASE_CFA] = cfa;
    return load(window, bases[recipe.return_base] + recipe.return_offset, &at->ip) &&
           (recipe.fp_base == BASE_NONE ||
            load(window, bases[recipe.fp_base] + recipe.fp_offset, &at->fp));
}

/* On both architectures a frame pointer points at the caller's, with the return address above. */
static inline bool step_by_guess(struct registers *at, struct window *window)
{
    uintptr_t record = at->fp;
    if (record % WORD != 0 || record - at->sp > GUESSED_FRAME_LIMIT)
        return false;
    at->sp = record + 2 * WORD;
    return load(window, record + WORD, &at->ip) && load(window, record, &at->fp);
}

#ifdef __aarch64__
/* The saved frame pointer lies at the bottom of a frame here, so a guess does not give the stack
 * pointer. But the caller's recipe says how far its own saved one is from its top. */
static inline void recover_sp(struct registers *at, struct recipe recipe)
{
    if (recipe.kind == RECIPE_CALL && recipe.cfa_base == BASE_SP && recipe.fp_base == BASE_CFA)
        at->sp = at->fp - recipe.fp_offset - recipe.cfa_offset;
}

/* Pointer authentication signs return addresses in their high bits. */
static inline uintptr_t without_signature(uintptr_t address)
{
    return frame_address(address);
}
#else
#define recover_sp(at, recipe) ((void)0)
#define without_signature(address) (address)
#endif

static inline bool is_code_address(uintptr_t address)
{
    return address - PAGE < (1ULL << FRAME_ADDRESS_BITS) - PAGE;
}

NOINLINE void unwind(struct stack *stack)
{
    const uintptr_t *record = __builtin_frame_address(0);
    struct registers at = {(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),
                           record[0]};
    struct window window = {this_thread.readable_start, this_thread.readable_end};
    if (!holds(window, at.sp))
        window.start = window.end = at.sp & ~(uintptr_t)(PAGE - 1);

    frame_t *next = stack->frames, *end = next + STACK_DEPTH_LIMIT;
    unsigned module = NO_MODULE;
    bool is_ours = false, guessed = false, complete = false;
    for (unsigned steps = 0; next < end && steps < 2 * STACK_DEPTH_LIMIT; steps++) {
        at.ip = without_signature(at.ip);
        if (unlikely(!is_code_address(at.ip))) {
            complete = at.ip == 0;
            break;
        }
        struct recipe recipe;
        if (unlikely(!recall(at.ip, &recipe)))
            recipe = learn(at.ip);
        if (unlikely(recipe.module != module)) {
            /* The recipe may be for a library that has given its place to another. */
            if (recipe.module != NO_MODULE && !module_numbered(recipe.module)->permanent &&
                !module_still_holds(recipe.module, at.ip - 1))
                recipe = learn(at.ip);
            module = recipe.module;
            is_ours = module_numbered(module)->is_profiler;
        }
        *next = frame_of(module, at.ip);
        next += !is_ours;
        if (guessed)
            recover_sp(&at, recipe);

        if (likely(recipe.kind == RECIPE_CALL)) {
            if (!step_from_call(&at, recipe, &window))
                break;
        } else if (recipe.kind == RECIPE_OUTERMOST) {
            /* So this is the thread's own stack, which stays mapped. A fiber's may not. */
            this_thread.readable_start = window.start;
            this_thread.readable_end = window.end;
            complete = true;
            break;
        } else if (recipe.kind == RECIPE_NONE) {
            guessed = true;
            complete = at.fp == 0;
            if (!step_by_guess(&at, &window))
                break;
        } else {
            if (!step_in_general(&at, recipe, &window))
                break;
            if (recipe.kind == RECIPE_SIGNAL) {
                stack->in_signal_handler = true;
                at.ip++;
            }
        }
    }
    stack->depth = next - stack->frames;
    if (!complete)
        stack->flags |= STACK_CUT;
}
