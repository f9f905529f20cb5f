/* When V8 tells of a sampled room, it has not filled it in yet. So it is not known which of the
 * objects in it has the sampled byte, nor what its type is. The newest sample therefore waits,
 * until the next one, a collection or the end of its isolate. One that is large enough to be missed
 * in a report or after a crash does not wait. For the isolate's own thread, between profiler_enter
 * and profiler_leave. */
#ifndef PRELOAD_V8_NEWEST_H
#define PRELOAD_V8_NEWEST_H

#include "preload/runtime/v8/slow_path.h"
#include "preload/runtime/v8/survivors.h"

/* One isolate's. All zeros is an empty one. */
struct newest {
    uintptr_t *handle; /* of a survivor that has no sample yet, or NULL */
    struct room room;
    tagged cleared; /* the first object of the room, if others can be told; else 0 */
    struct weight weight;
    unsigned flags;
    size_t depth;
    frame_t frames[STACK_DEPTH_LIMIT];
};

/* The one before it must have been recorded. */
void newest_take(struct newest *newest, struct survivors *survivors, uintptr_t *handle,
                 struct stack *stack, struct room room, struct weight weight);

/* Must be called before a collection moves anything. */
void newest_record(struct newest *newest, struct survivors *survivors, struct reader *reader);

#endif
