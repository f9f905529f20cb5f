/* What the metrics mean, and how far an estimate can be trusted. */
#include "report/profile/view.h"

#include <math.h>

const char *metric_name(enum metric metric)
{
    static const char *const names[] = {
        [METRIC_DEFAULT] = "default",
        [METRIC_ALLOC] = "alloc",
        [METRIC_LIVE] = "live",
        [METRIC_PEAK] = "peak",
        [METRIC_ALLOC_COUNT] = "alloc-count",
        [METRIC_LIVE_COUNT] = "live-count",
    };
    return names[metric];
}

const char *heap_name(enum heap heap)
{
    static const char *const names[HEAP_COUNT] = {
        [HEAP_MALLOC] = "malloc", [HEAP_MMAP] = "mmap", [HEAP_JS] = "js", [HEAP_JAVA] = "java"};
    return names[heap];
}
