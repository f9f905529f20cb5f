/* The sampled objects that have not been collected. Each has a weak handle, through which V8 says
 * when it dies. For the isolate's own thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_V8_SURVIVORS_H
#define PRELOAD_V8_SURVIVORS_H

#include "format/object_beacon.h"
#include "preload/base/table.h"
#include "preload/record/recorder.h"
#include "preload/runtime/v8/api.h"

/* One isolate's. All zeros is an empty one. */
struct survivors {
    struct table by_handle;
    struct object_table *next; /* these two are an object_table, for `heapprof holders` */
    bool is_listed;            /* then it must stay where it is for ever */
};

/* Returns its handle, or NULL. `died` is given that as its parameter, and must dispose of it and
 * call survivor_died. */
uintptr_t *survivor_add(struct survivors *survivors, struct v8_isolate *isolate, uintptr_t address,
                        size_t size, v8_weak_callback *died);

/* Of an object that is known to be there, once one has been added. 0 if it is not filler. */
size_t filler_size(uintptr_t object);

/* Follows another object of the same page instead, whose size is 0 if it is not known. */
void survivor_move(struct survivors *survivors, uintptr_t *handle, uintptr_t object, size_t size);

/* Gives it its sample, or drops it if that fails or the stack is NULL. */
void survivor_record(struct survivors *survivors, uintptr_t *handle, const struct stack *stack,
                     struct weight weight);
void survivor_died(struct survivors *survivors, const uintptr_t *handle);

/* The same, once the recording has stopped. */
void survivor_forget(struct survivors *survivors, const uintptr_t *handle);

/* Must be called before each collection. */
void survivors_follow_trimmed(struct survivors *survivors);

/* Disposes of every handle. The objects count as freed, or else stay live to the end. */
void survivors_release(struct survivors *survivors, bool are_freed);

#endif
