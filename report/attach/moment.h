/* Finds a thread that can call dlopen: one that is not inside the allocator, the loader, fork, exit
 * or the profiler, whose locks it would hold and whose state would be half changed. */
#ifndef ATTACH_MOMENT_H
#define ATTACH_MOMENT_H

#include "format/hooks.h"
#include "report/attach/threads.h"

/* Stops one thread at a time, for as long as unwinding it takes. Returns the id of the one that it
 * leaves stopped, or 0 with an error. Sets when that one stopped. */
pid_t stop_safe_thread(struct threads *threads, const struct attachment *attachment,
                       double *stopped_at, struct error *error);

#endif
