/* Reads machine code, for functions that have no unwind tables. It keeps no state, and reads only
 * within the window that it is given. code_x86_64.c and code_aarch64.c know the instructions. */
#ifndef PRELOAD_CODE_H
#define PRELOAD_CODE_H

#include "preload/stack/cfi.h"
#include "preload/stack/window.h"

#include <string.h>

enum { LONGEST_CALL = 7 };

/* Whether a call instruction ends at this address. */
bool code_follows_call(struct window code, uintptr_t address);

/* Where that call goes, or 0 if a register or memory says where. */
uintptr_t code_call_target(struct window code, uintptr_t return_address);

/* Whether this is a PLT entry, which stands for a function elsewhere. */
bool code_is_plt_entry(struct window code, uintptr_t address);

/* Follows the function from a return address to its own return, and sees what it takes off the
 * stack on the way. Gives RECIPE_INFERRED, RECIPE_FRAME_POINTER, or RECIPE_NONE. */
struct recipe code_infer_recipe(struct window code, uintptr_t return_address);

/* The rest is between epilogue.c and the architectures. */

enum { NO_SLOT = INT32_MIN, STACK_ALIGNMENT = 16 /* at every call, in both ABIs */ };

/* One way through a function. The offsets are from the stack pointer at its start. */
struct path {
    uintptr_t ip;
    int32_t sp, return_slot, fp_slot;
    int32_t resting_sp;  /* before any arguments were pushed */
    bool owes_arguments; /* a call has been passed, and they are still there */
    bool sp_is_lost;
    bool is_in_other_frame; /* it has passed a prologue: a tail call's, or the next function's */
};

enum flow {
    FLOW_ON,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_RETURN,
    FLOW_INDIRECT_JUMP, /* a switch, or a tail call, for which the path moves as for a return */
    FLOW_FRAME_POINTER, /* the stack pointer is restored from it */
    FLOW_DEAD_END,
};

/* Moves the path past one instruction. A jump or a branch sets *target. */
enum flow code_execute(struct window code, struct path *path, uintptr_t *target);

static inline bool code_holds(struct window code, uintptr_t address, size_t size)
{
    return window_holds(code, address) && code.end - address >= size;
}

static inline void path_move_sp(struct path *path, int64_t distance)
{
    enum { FRAME_LIMIT = 1 << 26 };
    int64_t sp = path->sp + distance;
    if (sp > -FRAME_LIMIT && sp < FRAME_LIMIT)
        path->sp = (int32_t)sp;
    else
        path->sp_is_lost = true;
}

#endif
