/* The way into the profiler, and its life in each process: it starts on first use, which may be
 * before any constructor, starts afresh in a forked child, and stops only on failure or detach. */
#ifndef PRELOAD_PROFILER_H
#define PRELOAD_PROFILER_H

#include <stdbool.h>
#include <stdint.h>

/* What the host must find unchanged afterwards. */
struct visit {
    int saved_errno;
    uint64_t floating_point;
};

/* Returns false if the recording has stopped, or this thread is inside already: the caller then
 * only forwards. Until profiler_leave, the thread's allocations and frees go unseen, and its
 * signals wait. Their handlers run at the end of profiler_leave, which then may not return. */
bool profiler_enter(struct visit *visit);
void profiler_leave(const struct visit *visit);

/* The same, but also false in the child of a vfork, which is not the process that is recorded. */
bool profiler_enter_unless_vforked(struct visit *visit);

/* False in the child of a raw clone that has had nothing to record yet. */
bool profiler_has_started(void);

/* For `heapprof attach`: starts a first process's recording, in a process whose last one, if any,
 * has stopped and has no thread inside it. */
bool profiler_start_late(void);

/* For pthread_atfork. A raw clone, which runs no handlers, is noticed at its next sample. */
void profiler_before_fork(void);
void profiler_after_fork_in_parent(void);
void profiler_after_fork_in_child(void);

#endif
