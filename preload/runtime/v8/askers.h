/* The JavaScript stacks that have asked for work on another thread. Each is kept once, for as long
 * as the recording, since the work may outlive the isolate. Safe from any thread, between
 * profiler_enter and profiler_leave. */
#ifndef PRELOAD_V8_ASKERS_H
#define PRELOAD_V8_ASKERS_H

#include "preload/stack/stack.h"

/* All zeros is nobody. */
struct asker {
    const struct kept_stack *stack;
    unsigned recording;
};

/* Gives nobody when there is no more room. */
struct asker asker_keep(const struct stack *stack);

/* Adds its frames at the root end. */
void asker_append(struct asker asker, struct stack *stack);

#endif
