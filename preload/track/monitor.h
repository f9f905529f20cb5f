/* Records the vital signs once a second, from whichever thread takes a sample then, and also each
 * time the heap passes its record by a quarter, since a process can be killed within a second.
 * Safe from any thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_MONITOR_H
#define PRELOAD_MONITOR_H

#include "format/vitals.h"

/* The allocator can be asked for its figures only if this thread is not somewhere inside it. */
enum allocator_state { ALLOCATOR_IS_IDLE, ALLOCATOR_MAY_BE_BUSY };

/* Records them if they are due. */
void monitor_poll(uint64_t now, enum allocator_state allocator);

/* Records them now, unless another thread is doing so. */
void monitor_record(enum allocator_state allocator);

/* A runtime's own figure, which goes into every later reading. Needs no profiler_enter, and is safe
 * inside a collector's callback. */
void monitor_report(enum vital vital, uint64_t value);

/* In a forked child. */
void monitor_forget(void);

#endif
