/* Gets a call from V8's allocator at each sampled object.
 *
 * V8 has such observers, but the only public way to add one is to start its sampling profiler. That
 * hands over samples only as a whole tree, which is slow to read and lost in a crash; it misses
 * inlined functions; it makes Array.shift copy; and an isolate can have only one. So we start one,
 * give its observer methods of our own, and take it out of the place where V8 looks for it.
 * The program can then still start its own. For the isolate's own thread, in an interrupt. */
#ifndef PRELOAD_V8_OBSERVER_H
#define PRELOAD_V8_OBSERVER_H

#include "preload/runtime/v8/api.h"
#include "preload/runtime/v8/objects.h"

enum { OBSERVER_LIMIT = 8 };

/* V8's SamplingHeapProfiler::Observer. */
struct observer {
    const struct observer_methods *methods;
    intptr_t step_size;
    struct v8_sampler *sampler;
    void *heap, *random;
    uint64_t interval;
};

struct observer_methods {
    void (*destructors[2])(struct observer *observer); /* never called: V8 knows the exact class */
    /* The object is not filled in yet. No collection may start. */
    void (*step)(struct observer *observer, int bytes_since, uintptr_t address, size_t size);
    intptr_t (*next_step)(struct observer *observer);
};

/* One isolate's. All zeros is an empty one. */
struct observers {
    struct v8_sampler **place;
    struct v8_sampler *taken[OBSERVER_LIMIT];
    const struct observer_methods *original;
    size_t count;
};

/* Returns NULL, and leaves V8 as it was, if its objects are not as we expect. */
struct observer *observer_add(struct observers *observers, struct reader *reader,
                              struct v8_isolate *isolate, uint64_t interval,
                              const struct observer_methods *methods);

/* While the program's own sampler runs they stay, since stopping one would free its names. */
void observers_remove(struct observers *observers, struct v8_isolate *isolate);

bool program_runs_a_sampler(const struct observers *observers);

#endif
