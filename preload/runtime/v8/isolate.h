/* Profiles one isolate, that of the main thread or of a worker, from its start to its end.
 *
 *   attach -> isolate -+-> observer, draws                            each sampled object
 *                      +-> frame_chain                                its stack
 *                      +-> newest -> types                            its type
 *                      +-> survivors                                  its death
 *                      +-> heap                                       size, limit and collections
 *                      `-> frames -+-> functions -> scripts           names, files and lines
 *                                  |                  `-> inline_map   as they were written
 *                                  +-> inlining -> deopt_exits        inlined functions
 *                                  `-> slow_path                      which of them allocated
 *          -> thread_pool -> askers                                   work on other threads
 *
 * They call V8 through api.h, and read its heap through objects.h, with the offsets of layout.h. */
#ifndef PRELOAD_V8_ISOLATE_H
#define PRELOAD_V8_ISOLATE_H

#include "format/unseen.h"
#include "preload/runtime/v8/api.h"
#include "preload/track/runtime.h"

extern const struct runtime v8_runtime;

/* If set, it is given each sampled stack that has generated code, on a thread that has not started.
 */
extern void (*on_unmet_isolate)(const struct stack *stack);

/* Whether the calling thread has an isolate whose objects can be read now. */
bool isolate_is_readable(void);

/* Only then, and between profiler_enter and profiler_leave: frames_name, for that isolate. */
bool isolate_name_frames(struct stack *stack);

/* For the isolate's own thread, in an interrupt. It ends with the environment. */
void isolate_start(struct v8_isolate *isolate, struct node_environment *environment);

#endif
