/* Takes the stack of a native allocation, with the frames that a runtime adds to it. */
#ifndef PRELOAD_CAPTURE_H
#define PRELOAD_CAPTURE_H

#include "preload/stack/unwind.h"
#include "preload/track/runtime.h"

/* The caller returns the stack. Gives NULL when there is no memory. */
static inline struct stack *capture_stack(enum heap heap)
{
    struct stack *stack = stack_borrow(heap);
    if (stack) {
        unwind(stack);
        runtimes_amend_stack(stack);
    }
    return stack;
}

#endif
