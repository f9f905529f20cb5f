/* Says in the recording, and in those of forked children, that the host has a runtime whose heap is
 * not in it. It finds those of format/unseen.h by itself. */
#ifndef PRELOAD_RUNTIME_UNSEEN_H
#define PRELOAD_RUNTIME_UNSEEN_H

/* Inside the profiler. The name must last. */
void unseen_declare(const char *runtime);

#endif
