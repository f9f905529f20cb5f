/* What include/heapprof.h looks up. These names are promised for ever. */
#include "preload/entry/api.h"

#include "preload/host/thread.h"
#include "preload/record/recorder.h"
#include "preload/track/monitor.h"
#include "preload/track/pools.h"
#include "preload/track/profiler.h"

EXPORT void heapprof_api_mark(const char *name);
EXPORT void heapprof_api_label(const char *key, const char *value);

const struct pool_calls heapprof_api_pool_calls = {pool_allocated, pool_freed, pool_reset};

void heapprof_api_mark(const char *name)
{
    struct visit visit;
    if (!name || !profiler_enter(&visit))
        return;
    recorder_mark(name);
    profiler_leave(&visit);
    monitor_poll(recorder_clock());
}

void heapprof_api_label(const char *key, const char *value)
{
    struct visit visit;
    if (!key || !profiler_enter(&visit))
        return;
    thread_set_label(key, value);
    profiler_leave(&visit);
}
