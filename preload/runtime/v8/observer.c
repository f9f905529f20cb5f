#include "preload/runtime/v8/observer.h"

enum { HEAP_PROFILER_WORDS = 16, ANY_DEPTH = 1, NO_FLAGS = 0 };

/* How V8's SamplingHeapProfiler begins.
 *
 *   HeapProfiler -> sampler [ isolate, heap, ..., observer [ methods, ..., sampler ] ]
 *               ^ the place                       ^ each space of the heap points here
 */
struct v8_sampler {
    struct v8_isolate *isolate;
    void *heap;
    uint64_t last_sample;
    uint32_t last_node;
    struct observer observer;
};

static bool is_sampler(struct reader *reader, const struct v8_sampler *sampler,
                       const struct v8_isolate *isolate)
{
    return (uintptr_t)sampler % WORD_SIZE == 0 &&
           is_readable(reader, (uintptr_t)sampler, sizeof *sampler) &&
           sampler->isolate == isolate && sampler->observer.sampler == sampler &&
           sampler->observer.heap == sampler->heap &&
           sampler->observer.interval == (uint64_t)sampler->observer.step_size;
}

static struct v8_sampler **find_place(struct reader *reader, struct v8_isolate *isolate)
{
    struct v8_sampler **words = (struct v8_sampler **)v8.heap_profiler(isolate);
    for (size_t i = 0; i < HEAP_PROFILER_WORDS; i++) {
        if (is_sampler(reader, words[i], isolate))
            return &words[i];
    }
    return NULL;
}

/* The place shows only while a sampler is in it. */
static bool learn_place(struct observers *observers, struct reader *reader,
                        struct v8_isolate *isolate, uint64_t interval)
{
    bool is_ours = v8.start_sampler(v8.heap_profiler(isolate), interval, ANY_DEPTH, NO_FLAGS);
    observers->place = find_place(reader, isolate);
    if (is_ours)
        v8.stop_sampler(v8.heap_profiler(isolate));
    return observers->place != NULL;
}

struct observer *observer_add(struct observers *observers, struct reader *reader,
                              struct v8_isolate *isolate, uint64_t interval,
                              const struct observer_methods *methods)
{
    if (observers->count == OBSERVER_LIMIT ||
        (!observers->place && !learn_place(observers, reader, isolate, interval)))
        return NULL;
    struct v8_sampler *programs = *observers->place;
    *observers->place = NULL;
    v8.start_sampler(v8.heap_profiler(isolate), interval, ANY_DEPTH, NO_FLAGS);
    struct v8_sampler *ours = *observers->place;
    *observers->place = programs;
    if (!ours)
        return NULL;
    observers->taken[observers->count++] = ours;
    observers->original = ours->observer.methods;
    ours->observer.methods = methods;
    return &ours->observer;
}

void observers_remove(struct observers *observers, struct v8_isolate *isolate)
{
    while (observers->count > 0 && !program_runs_a_sampler(observers)) {
        struct v8_sampler *ours = observers->taken[--observers->count];
        ours->observer.methods = observers->original;
        *observers->place = ours;
        v8.stop_sampler(v8.heap_profiler(isolate));
    }
    *observers = (struct observers){0};
}

bool program_runs_a_sampler(const struct observers *observers)
{
    return observers->place && *observers->place;
}
