/* Records the vital signs once a second, from whichever thread takes a sample then, and also each
 * time the heap passes its record by a quarter, since a process can be killed within a second.
 * Safe from any thread. These enter the profiler themselves, so call them after profiler_leave. */
#ifndef PRELOAD_MONITOR_H
#define PRELOAD_MONITOR_H

#include "format/vitals.h"

/* Records them if they are due. */
void monitor_poll(uint64_t now);

enum occasion {
    AT_SAMPLE,
    AT_EXIT,       /* called by libc's exit */
    AT_QUICK_EXIT, /* from here on, the allocator is not asked for its figures */
    AT_OTHER_CALL,
};

/* Records them now, unless another thread is doing so. */
void monitor_record(enum occasion occasion);

/* A runtime's own figure, which goes into every later reading. Is safe anywhere, even inside a
 * collector's callback. */
void monitor_report(enum vital vital, uint64_t value);

/* In a forked child. */
void monitor_forget(void);

/* For another recording of the same process. */
void monitor_start_again(void);

#endif
