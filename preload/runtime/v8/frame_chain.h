/* Walks the frames of generated code as V8 does, by their frame pointers, and steps over the native
 * ones between them. A sample of the JavaScript heap keeps no others, and the unwinder's tables
 * have left the processor's cache by the time that the next one comes. For the isolate's own
 * thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_V8_FRAME_CHAIN_H
#define PRELOAD_V8_FRAME_CHAIN_H

#include "preload/runtime/v8/api.h"
#include "preload/runtime/v8/objects.h"
#include "preload/stack/stack.h"

/* One isolate's. All zeros is one that has not been found. */
struct frame_chain {
    const uintptr_t *exit_frame; /* where V8 keeps the last frame that called native code */
    unsigned module;             /* V8's */
    unsigned searches;
};

/* Fills an empty stack with those frames, as the unwinder would. Returns false, and leaves it
 * empty, if that is for the unwinder to do. */
bool frame_chain_walk(const struct frame_chain *chain, struct reader *reader, struct stack *stack);

/* Looks for the chain's start, with a stack from the unwinder, which the walk must agree with. */
void frame_chain_find(struct frame_chain *chain, struct reader *reader, struct v8_isolate *isolate,
                      const struct stack *unwound);

#endif
