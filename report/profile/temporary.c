#include "report/profile/temporary.h"

bool check_sizes(const struct process *process, const char *what, struct error *error)
{
    return process->has_sizes ||
           fail_with_hint(error,
                          process->state == PROCESS_SNAPSHOT
                              ? "It takes a recording, not a snapshot or another profiler's file."
                              : "It was recorded by an older heapprof. Record it again.",
                          "%s: does not say %s", process->path, what);
}

enum heap heap_without_temporaries(const struct view *view)
{
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (!has_temporaries(path_heap(view, path)))
            return path_heap(view, path);
    }
    return HEAP_COUNT;
}

bool check_temporaries(const struct view *view, struct error *error)
{
    if (view->metric != METRIC_TEMPORARY)
        return true;
    array_each(index, &view->processes) {
        if (!check_sizes(view_process(view, *index), "which blocks were temporary", error))
            return false;
    }
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (has_temporaries(path_heap(view, path)))
            return true;
    }
    return view->paths.count == 0 ||
           fail_with_hint(error, "'heapprof top --by lifetime' shows how long its blocks lived.",
                          "temporary blocks cannot be told on the %s heap",
                          heap_name(path_heap(view, 0)));
}
