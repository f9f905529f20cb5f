/* Takes the calling thread's stack. It needs no frame pointers, takes no loader lock, and never
 * reads memory that is not there. docs/symbols.md has its ways of finding a caller. */
#ifndef PRELOAD_UNWIND_H
#define PRELOAD_UNWIND_H

#include "preload/stack/registers.h"

/* Fills an empty stack, leaving out the profiler's own frames. */
void unwind_from(struct stack *stack, struct registers at);

/* For a runtime that supplies the callers of its generated code: they are not scanned for. */
void unwinder_leave_generated_code(void);

/* Gives back what memory it can. Safe at any time, even while other threads unwind. */
void unwinder_release(void);

/* Starts at the caller of the function that it is inlined into. */
static inline __attribute__((always_inline)) void unwind(struct stack *stack)
{
    const uintptr_t *record = __builtin_frame_address(0);
    unwind_from(stack, (struct registers){(uintptr_t)__builtin_return_address(0),
                                          (uintptr_t)__builtin_dwarf_cfa(), record[0]});
}

#endif
