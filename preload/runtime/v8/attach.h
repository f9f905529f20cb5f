/* Meets the isolates of a Node that was already running. */
#ifndef PRELOAD_V8_ATTACH_H
#define PRELOAD_V8_ATTACH_H

/* For any host that was attached to, outside the profiler and the allocator: after each thread's
 * first allocation, and after each sample. */
void v8_meet_if_unmet(void);

#endif
