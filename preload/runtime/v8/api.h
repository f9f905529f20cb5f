/* The part of V8's and Node's public C++ interface that we call, as C sees it. A method takes its
 * object first. A Local is one word and trivial to copy, so on both architectures it is passed and
 * returned in a register. */
#ifndef PRELOAD_V8_API_H
#define PRELOAD_V8_API_H

#include "preload/base/compiler.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct v8_isolate;
struct v8_heap_profiler;
struct node_environment;

enum v8_collection { V8_SCAVENGE = 1, V8_MINOR_COLLECTION = 2, V8_FULL_COLLECTION = 4 };

/* How it begins. */
struct v8_weak_callback_info {
    struct v8_isolate *isolate;
    void *parameter;
};

struct v8_heap_statistics {
    size_t total, executable, physical, available, used, limit;
    size_t rest[58]; /* more are added with each version */
};

typedef void v8_interrupt(struct v8_isolate *isolate, void *data);
typedef void v8_gc_callback(struct v8_isolate *isolate, enum v8_collection kind, int flags);
/* `details` is a bool in Node 18, and later the address of a struct that starts with it. */
typedef void v8_oom_handler(const char *location, const void *details);
typedef void v8_weak_callback(const struct v8_weak_callback_info *info);

struct v8_api {
    const char *(*version)(void);
    struct v8_isolate *(*current_isolate)(void);
    bool (*in_context)(struct v8_isolate *isolate);
    void *(*current_context)(struct v8_isolate *isolate);
    void (*request_interrupt)(struct v8_isolate *isolate, v8_interrupt *callback, void *data);
    void (*add_gc_prologue)(struct v8_isolate *isolate, v8_gc_callback *callback, int kinds);
    void (*add_gc_epilogue)(struct v8_isolate *isolate, v8_gc_callback *callback, int kinds);
    void (*heap_statistics)(struct v8_isolate *isolate, struct v8_heap_statistics *statistics);

    struct v8_heap_profiler *(*heap_profiler)(struct v8_isolate *isolate);
    bool (*start_sampler)(struct v8_heap_profiler *profiler, uint64_t interval, int depth,
                          int flags);
    void (*stop_sampler)(struct v8_heap_profiler *profiler);

    /* Node 18 and 20 have the first of these two, and later ones the second. */
    uintptr_t *(*handle_from_slot)(struct v8_isolate *isolate, uintptr_t *slot);
    uintptr_t *(*handle_from_value)(struct v8_isolate *isolate, uintptr_t value);
    void (*make_weak)(uintptr_t *handle, void *parameter, v8_weak_callback *callback, int kind);
    void (*dispose_handle)(uintptr_t *handle);

    struct node_environment *(*environment)(void *context);
    void (*at_exit)(struct node_environment *environment, void (*callback)(void *), void *data);

    /* Any of these may be NULL. */
    void (*notify_pressure)(struct v8_isolate *isolate, int level); /* from any thread */
    void (*set_oom_handler)(struct v8_isolate *isolate, v8_oom_handler *handler);
    v8_oom_handler *node_oom_handler;
    bool has_oom_details;
};

extern HIDDEN struct v8_api v8;

/* The program or the library that holds V8, or NULL. Sets v8.version. */
const struct link_map *v8_find(void);

/* Sets the rest. Returns false if any is missing. */
bool v8_bind(const struct link_map *image);

#endif
