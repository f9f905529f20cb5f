/* A frame's unused words hold the return addresses of calls that have ended. Such a stale one is
 * told by its call, which goes to a function other than this, or by the callers that it leads to,
 * which have been overwritten or are now calling something else. */
#include "preload/stack/scan.h"

#include "preload/base/sys.h"
#include "preload/stack/cfi_entry.h"
#include "preload/stack/maps.h"
#include "preload/stack/modules.h"
#include "preload/stack/recipes.h"
#include "preload/stack/signal_frame.h"

enum {
    SCAN_LIMIT = 128 * 1024, /* bytes */
    CHECKED_CALLERS = 24,
    SAVED_REGISTERS = 6, /* among which is the caller's frame pointer, below the return address */
};

static struct window code_of(unsigned module)
{
    return module_numbered(module)->code;
}

/* The pages that hold the instruction before an address in no module. */
static struct window stray_code_before(uintptr_t address)
{
    struct window code = window_widened((struct window){0, 0}, address - LONGEST_CALL);
    return window_holds(code, address - 1) ? code : window_widened(code, address - 1);
}

bool is_return_address(const struct registers *at)
{
    if (!is_code_address(at->ip))
        return false;
    unsigned module = NO_MODULE;
    struct recipe recipe = recipe_for(at->ip, &module);
    if (module == NO_MODULE)
        recognize_stray_sigreturn(at, &recipe);
    if (recipe.kind == RECIPE_SIGNAL)
        return true;
    if (module != NO_MODULE)
        return code_follows_call(code_of(module), at->ip);
    /* Data can pass for a call: any pointer does, in a run that puts the opcode among its bytes. */
    return code_follows_call(stray_code_before(at->ip), at->ip) && may_be_executable(at->ip - 1);
}

static bool has_tables(unsigned module, uintptr_t address)
{
    struct cfi_entry entry;
    return cfi_find_entry(module_numbered(module)->unwind_index, address, &entry);
}

/* Whether the call before a return address may have led to the function that holds `callee`.
 * A tail call on the way can give a wrong no, which only widens the gap. */
static bool may_have_called(uintptr_t return_address, unsigned module, uintptr_t callee,
                            unsigned callee_module)
{
    uintptr_t target = code_call_target(code_of(module), return_address);
    if (!target || code_is_plt_entry(code_of(module), target))
        return true;
    if (module != callee_module)
        return false;
    if (has_tables(module, callee - 1))
        return has_tables(module, target);
    return target < callee && window_holds(code_of(module), target) && !has_tables(module, target);
}

/* Follows the callers for as long as they have recipes. */
static bool callers_are_sound(struct registers at, struct window *window)
{
    unsigned module = NO_MODULE;
    for (int checked = 0; checked < CHECKED_CALLERS; checked++) {
        struct recipe recipe = recipe_for(at.ip, &module);
        struct registers caller = at;
        if (recipe.kind == RECIPE_OUTERMOST)
            return checked > 0; /* it calls only libc, so alone it is a copy, as from backtrace() */
        if (recipe.kind == RECIPE_FRAME_POINTER)
            return step_by_frame_pointer(&caller, window) && is_return_address(&caller);
        if (recipe.kind != RECIPE_CALL && recipe.kind != RECIPE_GENERAL &&
            recipe.kind != RECIPE_INFERRED)
            return true;
        if (!step_by_recipe(&caller, recipe, window) || caller.sp <= at.sp ||
            !is_return_address(&caller))
            return false;
        /* Stale frames end in the return address of the live one that took their place. */
        unsigned callers_module = module_holding(caller.ip - 1);
        uintptr_t target = code_call_target(code_of(callers_module), caller.ip);
        if (recipe.kind != RECIPE_INFERRED && window_holds(code_of(callers_module), target) &&
            !code_is_plt_entry(code_of(callers_module), target) &&
            !has_tables(callers_module, target))
            return false;
        at = caller;
    }
    return true;
}

#ifdef __aarch64__
/* The return address lies anywhere in its frame, so only the caller's frame pointer can give its
 * stack pointer. That is either saved beside the return address, or untouched. */
static bool find_other_registers(struct registers *caller, uintptr_t slot, struct window *window)
{
    unsigned module = NO_MODULE;
    struct recipe recipe = recipe_for(caller->ip, &module);
    uintptr_t frame_pointers[] = {0, caller->fp};
    window_load(window, slot - WORD, &frame_pointers[0]);
    for (size_t i = 0; i < COUNT_OF(frame_pointers); i++) {
        struct registers trial = {caller->ip, caller->sp, frame_pointers[i]};
        recover_sp(&trial, recipe);
        if (trial.sp - caller->sp < SCAN_LIMIT && callers_are_sound(trial, window)) {
            *caller = trial;
            return true;
        }
    }
    return false;
}
#else
/* The frame pointer is either untouched or one of the registers that were pushed first. */
static bool find_other_registers(struct registers *caller, uintptr_t slot, struct window *window)
{
    if (caller->sp % STACK_ALIGNMENT != 0)
        return false; /* a copy, since no call would have put it there */
    for (uintptr_t saved = slot - WORD; !callers_are_sound(*caller, window); saved -= WORD) {
        if (slot - saved > (uintptr_t)SAVED_REGISTERS * WORD ||
            !window_load(window, saved, &caller->fp))
            return false;
    }
    return true;
}
#endif

/* A stale address may lie in a library that another thread is unloading. */
static unsigned module_of_candidate(uintptr_t address)
{
    if (!is_code_address(address) || !is_in_a_module(address - 1) || !sys_is_readable(address - 1))
        return NO_MODULE;
    unsigned module = module_holding(address - 1);
    return window_holds(code_of(module), address - 1) ? module : NO_MODULE;
}

COLD bool step_by_scan(struct registers *at, uintptr_t end, struct window *window,
                       bool *passed_signal)
{
    unsigned own_module = module_holding(at->ip - 1);
    uintptr_t word;
    end = LESSER(end, at->sp + SCAN_LIMIT);
    for (uintptr_t slot = at->sp; slot < end && window_load(window, slot, &word); slot += WORD) {
        struct registers caller = {without_signature(word), slot + WORD, at->fp};
        unsigned module = module_of_candidate(caller.ip);
        if (module == NO_MODULE || module_numbered(module)->is_profiler)
            continue;
        struct window trial = *window;
        if (!code_follows_call(code_of(module), caller.ip)) {
            *passed_signal |= recipe_for(caller.ip, &module).kind == RECIPE_SIGNAL;
        } else if (may_have_called(caller.ip, module, at->ip, own_module) &&
                   find_other_registers(&caller, slot, &trial)) {
            *at = caller;
            return true;
        }
    }
    return false;
}
