/* The sampled objects that have not been collected. Each has a weak handle, through which V8 says
 * when it dies. For the isolate's own thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_V8_SURVIVORS_H
#define PRELOAD_V8_SURVIVORS_H

#include "preload/base/table.h"
#include "preload/record/recorder.h"
#include "preload/runtime/v8/api.h"

/* One isolate's. All zeros is an empty one. */
struct survivors {
    struct table by_handle;
};

/* `died` is given the handle as its parameter. It must dispose of it and call survivor_died. */
void survivor_add(struct survivors *survivors, struct v8_isolate *isolate, uintptr_t address,
                  size_t size, const struct sample *sample, v8_weak_callback *died);
void survivor_died(struct survivors *survivors, const uintptr_t *handle);

/* The same, once the recording has stopped. */
void survivor_forget(struct survivors *survivors, const uintptr_t *handle);

/* Must be called before each collection. */
void survivors_follow_trimmed(struct survivors *survivors);

/* Disposes of every handle. The objects count as freed, or else stay live to the end. */
void survivors_release(struct survivors *survivors, bool are_freed);

#endif
