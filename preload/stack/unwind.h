/* Takes the calling thread's stack. It needs no frame pointers, takes no loader lock, and never
 * reads memory that is not there. Through generated code it follows the frame pointer. */
#ifndef PRELOAD_UNWIND_H
#define PRELOAD_UNWIND_H

#include "preload/stack/stack.h"

/* Fills an empty stack, leaving out the profiler's own frames. */
void unwind(struct stack *stack);

#endif
