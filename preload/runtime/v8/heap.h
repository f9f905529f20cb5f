/* Follows the size, the limit and the full collections of each isolate's heap, and collects them
 * all when the command asks. Each function is for the isolate's own thread, outside the profiler.
 */
#ifndef PRELOAD_V8_HEAP_H
#define PRELOAD_V8_HEAP_H

#include "format/shortage.h"
#include "preload/runtime/v8/api.h"
#include "preload/runtime/v8/objects.h"

struct heap_watch {
    struct v8_isolate *isolate;
    bool is_main, has_run_short, is_asked;
    size_t first_limit; /* V8's figure, which has the young generation in it */
    size_t old_limit;   /* the one that --max-old-space-size sets */
    size_t used, kept;  /* now, and after the last full collection */
    uint64_t collected_at, measure_at;
    struct heap_watch *next;
};

void heap_watch_start(struct heap_watch *heap, struct v8_isolate *isolate, struct reader *reader);
void heap_watch_collected(struct heap_watch *heap, bool is_full);
void heap_watch_measure(struct heap_watch *heap);
void heap_watch_end(struct heap_watch *heap);

/* What V8's last words come to. */
struct shortage_record heap_watch_shortage(const struct heap_watch *heap, const char *location);

#endif
