/* A signal handler returns into a trampoline that calls rt_sigreturn. On x86-64 that is libc's, and
 * has unwind tables. On aarch64 it is the vDSO's or an emulator's, and is known by its code. */
#ifndef PRELOAD_SIGNAL_FRAME_H
#define PRELOAD_SIGNAL_FRAME_H

#include "preload/stack/code.h"
#include "preload/stack/registers.h"

#ifdef __aarch64__
#include <signal.h>
#include <ucontext.h>

/* The kernel's struct rt_sigframe, which lies at the trampoline's stack pointer. */
struct signal_frame {
    siginfo_t info;
    ucontext_t context;
};

#define SAVED_AT(member) offsetof(struct signal_frame, context.uc_mcontext.member)

static const struct recipe SIGRETURN_RECIPE = {
    .kind = RECIPE_SIGNAL,
    .cfa_base = BASE_SP,
    .cfa_offset = SAVED_AT(sp),
    .cfa_is_stored = true,
    .return_base = BASE_SP,
    .return_offset = SAVED_AT(pc),
    .fp_base = BASE_SP,
    .fp_offset = SAVED_AT(regs[29]),
};

bool code_is_sigreturn(struct window code, uintptr_t address);

static inline void recognize_sigreturn(struct window code, uintptr_t address, struct recipe *recipe)
{
    if (recipe->kind != RECIPE_CALL && code_is_sigreturn(code, address))
        *recipe = SIGRETURN_RECIPE;
}

/* For an address in no module. The frame pointer lies above a signal frame, which is larger than
 * most of generated code's, so few need the system call. */
static inline void recognize_stray_sigreturn(const struct registers *at, struct recipe *recipe)
{
    if (at->fp - at->sp >= sizeof(struct signal_frame))
        recognize_sigreturn(window_widened((struct window){0, 0}, at->ip), at->ip, recipe);
}

/* A function that was interrupted may still have had its return address in the link register. */
static inline bool step_by_link_register(struct registers *at, struct recipe recipe,
                                         uintptr_t signal_frame, struct window *window)
{
    uintptr_t link, base = recipe.cfa_base == BASE_SP ? at->sp : at->fp;
    if (!signal_frame || recipe.return_base != BASE_NONE ||
        !window_load(window, signal_frame + SAVED_AT(regs[30]), &link))
        return false;
    at->ip = without_signature(link);
    at->sp = base + recipe.cfa_offset;
    return true;
}
#else
#define recognize_sigreturn(code, address, recipe) ((void)0)
#define recognize_stray_sigreturn(at, recipe) ((void)0)
#define step_by_link_register(at, recipe, signal_frame, window) false
#endif

#endif
