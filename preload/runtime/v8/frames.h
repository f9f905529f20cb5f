/* Turns the frames of generated code in a native stack into those of JavaScript functions.
 * For the isolate's own thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_V8_FRAMES_H
#define PRELOAD_V8_FRAMES_H

#include "preload/runtime/v8/functions.h"
#include "preload/runtime/v8/inlining.h"
#include "preload/runtime/v8/slow_path.h"

/* What is known of one isolate's code. All zeros is an empty one. */
struct namer {
    struct reader reader;
    struct functions functions;
    struct call_sites sites;
};

/* Whether generated code has asked for this room. The stack must not be named yet. */
bool code_asks_for_room(struct reader *reader, const struct stack *stack, size_t size);

/* A stack of the JavaScript heap is left with only JavaScript frames. In any other they take their
 * places among the native ones, and `room` is all zeros. Returns whether any is the program's. */
bool frames_name(struct namer *namer, struct stack *stack, struct room *room);

/* For when the heap cannot be read. Drops the addresses of generated code, which mean nothing. */
void frames_drop_generated(struct stack *stack);

/* Forgets what a collection may move or unmap. Name nothing until it is over. */
void namer_before_collection(struct namer *namer, bool is_full);

/* Before it is used for another isolate. */
void namer_clear(struct namer *namer);

#endif
