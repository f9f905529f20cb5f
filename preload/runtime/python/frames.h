/* Puts Python's functions into a native stack, in place of the evaluator's frames. It reads only
 * the calling thread's own frames, and so needs no GIL. Between profiler_enter and profiler_leave.
 */
#ifndef PRELOAD_PYTHON_FRAMES_H
#define PRELOAD_PYTHON_FRAMES_H

#include "preload/stack/stack.h"

/* Returns whether the interpreter is on the stack, and no signal handler. */
bool python_amend_stack(struct stack *stack);

/* For a new recording. */
void python_frames_forget(void);

#endif
