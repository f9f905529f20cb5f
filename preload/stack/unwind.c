#include "preload/stack/unwind.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/thread.h"
#include "preload/stack/modules.h"
#include "preload/stack/recipes.h"

enum {
    PAGE = SMALLEST_PAGE,
    WORD = sizeof(uintptr_t),
    PROBED_GAP_LIMIT = 64 * PAGE,
    GUESSED_FRAME_LIMIT = 1 << 20,
};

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

/* The hot loop. Follows ordinary calls for as long as their recipes are kept, lead into `module` or
 * a permanent one, and read within the window. Returns the end of the frames that it added. */
static NOINLINE __attribute__((no_sanitize("address", "thread"))) frame_t *
follow_calls(struct registers *at, unsigned module, struct window window, frame_t *next,
             const frame_t *end)
{
    uintptr_t ip = at->ip, sp = at->sp, fp = at->fp, room = window.end - window.start;
    room -= LESSER(room, WORD - 1);
    for (;;) {
        const packed_recipe recipe = recipe_recall(ip);
        const unsigned held_by = packed_field(recipe, PACKED_MODULE);
        if (unlikely(packed_field(recipe, PACKED_KIND) != RECIPE_CALL ||
                     !((recipe & PACKED_IS_PERMANENT) || held_by == module)))
            break;
        /* A recursion uses one recipe again and again. */
        const uintptr_t caller = ip;
        do {
            uintptr_t base = packed_field(recipe, PACKED_CFA_BASE) == BASE_SP ? sp : fp;
            uintptr_t cfa = base + packed_offset(recipe, PACKED_CFA_WORDS);
            uintptr_t saved_ip = cfa + packed_offset(recipe, PACKED_RETURN_WORDS);
            if (unlikely(next == end || saved_ip - window.start >= room))
                goto done;
            if (packed_field(recipe, PACKED_FP_BASE) != BASE_NONE) {
                uintptr_t saved_fp = cfa + packed_offset(recipe, PACKED_FP_WORDS);
                if (unlikely(saved_fp - window.start >= room))
                    goto done;
                fp = *(const uintptr_t *)saved_fp;
            }
            *next++ = frame_of(held_by, ip);
            ip = without_signature(*(const uintptr_t *)saved_ip);
            sp = cfa;
        } while (ip == caller);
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

NOINLINE void unwind_from(struct stack *stack, struct registers at)
{
    at.ip = without_signature(at.ip);
    struct window window = {this_thread.readable_start, this_thread.readable_end};
    if (!holds(window, at.sp))
        window.start = window.end = at.sp & ~(uintptr_t)(PAGE - 1);

    frame_t *end = stack->frames + STACK_DEPTH_LIMIT;
    frame_t *next = follow_calls(&at, NO_MODULE, window, stack->frames, end);
    struct recipe recipe = {.kind = RECIPE_CALL};
    unsigned module = NO_MODULE;
    for (int steps = 0; steps < 2 * STACK_DEPTH_LIMIT && next < end && is_code_address(at.ip);
         steps++) {
        bool was_guessed = recipe.kind == RECIPE_NONE;
        recipe = recipe_for(at.ip, &module);
        bool is_ours = module_numbered(module)->is_profiler;
        if (was_guessed)
            recover_sp(&at, recipe);
        if (recipe.kind == RECIPE_CALL && !is_ours) {
            const frame_t *first = next;
            next = follow_calls(&at, module, window, next, end);
            if (next > first)
                continue;
        }

        if (recipe.kind == RECIPE_NONE && !is_ours)
            stack->guesses[stack->guess_count++] = (struct guess){next - stack->frames, at.fp};
        *next = frame_of(module, at.ip);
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
