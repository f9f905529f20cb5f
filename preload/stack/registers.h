/* The three registers that a stack trace needs, and the ways from a frame to its caller's. */
#ifndef PRELOAD_REGISTERS_H
#define PRELOAD_REGISTERS_H

#include "preload/stack/cfi.h"
#include "preload/stack/stack.h"
#include "preload/stack/window.h"

enum { GUESSED_FRAME_LIMIT = 1 << 20, LOWEST_CODE_ADDRESS = 4096 };

struct registers {
    uintptr_t ip, sp, fp;
};

#ifdef __aarch64__
/* The saved frame pointer lies at the bottom of a frame here, so a guess does not give the stack
 * pointer. But the caller's recipe says how far its own saved one is from its top. */
static inline void recover_sp(struct registers *at, struct recipe recipe)
{
    if ((recipe.kind == RECIPE_CALL || recipe.kind == RECIPE_INFERRED) &&
        recipe.cfa_base == BASE_SP && recipe.fp_base == BASE_CFA)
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
    return address - LOWEST_CODE_ADDRESS < (1ULL << FRAME_ADDRESS_BITS) - LOWEST_CODE_ADDRESS;
}

/* After a failure of either step the registers are as they were. */
static inline bool step_by_recipe(struct registers *at, struct recipe recipe, struct window *window)
{
    uintptr_t bases[] = {[BASE_SP] = at->sp, [BASE_FP] = at->fp, [BASE_CFA] = 0};
    uintptr_t cfa = bases[recipe.cfa_base] + recipe.cfa_offset, ip, fp = at->fp;
    if (recipe.return_base == BASE_NONE ||
        (recipe.cfa_is_stored && !window_load(window, cfa, &cfa)))
        return false;
    bases[BASE_CFA] = cfa;
    if (!window_load(window, bases[recipe.return_base] + recipe.return_offset, &ip) ||
        (recipe.fp_base != BASE_NONE &&
         !window_load(window, bases[recipe.fp_base] + recipe.fp_offset, &fp)))
        return false;
    *at = (struct registers){without_signature(ip), cfa, fp};
    return true;
}

/* On both architectures a frame pointer points at the caller's, with the return address above. */
static inline bool step_by_frame_pointer(struct registers *at, struct window *window)
{
    uintptr_t record = at->fp, ip, fp;
    if (record % WORD != 0 || record - at->sp > GUESSED_FRAME_LIMIT ||
        !window_load(window, record + WORD, &ip) || !window_load(window, record, &fp))
        return false;
    *at = (struct registers){without_signature(ip), record + 2 * WORD, fp};
    return true;
}

#endif
