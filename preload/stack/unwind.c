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

/* Addresses that are known to be readable. */
struct window {
    uintptr_t start, end;
};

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

/* The hot loop. Follows ordinary calls, the first by `recipe`, for as long as they are cached, stay
 * in its module and lie within the window. Returns the end of the frames that it added. */
static inline __attribute__((no_sanitize("address", "thread"))) frame_t *
follow_calls(struct registers *at, struct recipe recipe, struct window window, frame_t *next,
             frame_t *end)
{
    const unsigned module = recipe.module;
    uintptr_t ip = at->ip, sp = at->sp, fp = at->fp, room = window.end - window.start;
    room -= LESSER(room, WORD - 1);
    while (recipe.kind == RECIPE_CALL && recipe.module == module) {
        /* A recursion uses one recipe again and again. */
        const uintptr_t caller = ip;
        do {
            uintptr_t cfa = (recipe.cfa_base == BASE_SP ? sp : fp) + recipe.cfa_offset;
            if (unlikely(next == end || cfa + recipe.return_offset - window.start >= room))
                goto done;
            if (recipe.fp_base != BASE_NONE) {
                if (unlikely(cfa + recipe.fp_offset - window.start >= room))
                    goto done;
                fp = *(const uintptr_t *)(cfa + recipe.fp_offset);
            }
            *next++ = frame_of(module, ip);
            ip = without_signature(*(const uintptr_t *)(cfa + recipe.return_offset));
            sp = cfa;
        } while (ip == caller);
        if (!recall(ip, &recipe))
            break;
    }
done:
    *at = (struct registers){ip, sp, fp};
    return next;
}

static inline bool step_by_recipe(struct registers *at, struct recipe recipe, struct window *window)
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

static inline bool is_code_address(uintptr_t address)
{
    return address - PAGE < (1ULL << FRAME_ADDRESS_BITS) - PAGE;
}

/* Checks a module once each time the walk enters it: the cached recipe may be for a library that
 * has since given its place to another. */
static struct recipe recipe_for(uintptr_t ip, unsigned previous_module)
{
    struct recipe recipe;
    bool is_current = recall(ip, &recipe) && (recipe.module == previous_module ||
                                              module_numbered(recipe.module)->permanent ||
                                              module_still_holds(recipe.module, ip - 1));
    return is_current ? recipe : learn(ip);
}

NOINLINE void unwind_from(struct stack *stack, struct registers at)
{
    at.ip = without_signature(at.ip);
    struct window window = {this_thread.readable_start, this_thread.readable_end};
    if (!holds(window, at.sp))
        window.start = window.end = at.sp & ~(uintptr_t)(PAGE - 1);

    frame_t *next = stack->frames, *end = next + STACK_DEPTH_LIMIT;
    struct recipe recipe = {.kind = RECIPE_CALL};
    for (int steps = 0; steps < 2 * STACK_DEPTH_LIMIT && next < end && is_code_address(at.ip);
         steps++) {
        bool was_guessed = recipe.kind == RECIPE_NONE;
        recipe = recipe_for(at.ip, recipe.module);
        bool is_ours = module_numbered(recipe.module)->is_profiler;
        if (was_guessed)
            recover_sp(&at, recipe);
        frame_t *followed = follow_calls(&at, recipe, window, next, end);
        if (followed > next) {
            next = is_ours ? next : followed;
            continue;
        }

        if (recipe.kind == RECIPE_NONE && !is_ours)
            stack->guesses[stack->guess_count++] = (struct guess){next - stack->frames, at.fp};
        *next = frame_of(recipe.module, at.ip);
        next += !is_ours;
        if (recipe.kind == RECIPE_OUTERMOST ||
            !(recipe.kind == RECIPE_NONE ? step_by_guess(&at, &window)
                                         : step_by_recipe(&at, recipe, &window)))
            break;
        /* An interrupted address is that of an instruction, not of the one after. */
        at.ip = without_signature(at.ip) + (recipe.kind == RECIPE_SIGNAL);
        stack->in_signal_handler |= recipe.kind == RECIPE_SIGNAL;
    }

    stack->depth = next - stack->frames;
    if (recipe.kind == RECIPE_OUTERMOST) {
        /* So this is the thread's own stack, which stays mapped. A fiber's may not. */
        this_thread.readable_start = window.start;
        this_thread.readable_end = window.end;
    } else if (at.ip != 0 && !(recipe.kind == RECIPE_NONE && at.fp == 0 && next < end)) {
        stack->flags |= STACK_CUT;
    }
}
