/* Finds a caller where neither unwind tables nor the code say where its return address is. */
#ifndef PRELOAD_SCAN_H
#define PRELOAD_SCAN_H

#include "preload/stack/registers.h"

/* Whether a function could return there: after a call, or into a signal's trampoline. */
bool is_return_address(const struct registers *at);

/* Moves to the nearest return address between the stack pointer and `end` that does not prove to be
 * stale. Frames may be skipped. Sets *passed_signal if one of them may be a signal's. */
bool step_by_scan(struct registers *at, uintptr_t end, struct window *window, bool *passed_signal);

#endif
