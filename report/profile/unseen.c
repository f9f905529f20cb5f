#include "report/profile/unseen.h"

#include "format/unseen.h"

static const char SNAPSHOT[] =
    "Write a heap snapshot with writeHeapSnapshot() of node:v8, and give it to heapprof holders.";

static const struct unseen RUNTIMES[] = {
    {"Bun", SNAPSHOT, true, MALLOC_IS_UNSEEN},
    {"Deno", SNAPSHOT, true, MALLOC_IS_COLLECTED},
    {"Go", "Use runtime/pprof, whose files heapprof reads.", true, MALLOC_IS_APART},
    {"Node.js", SNAPSHOT, true, MALLOC_IS_COLLECTED},
    {"Python", "Use tracemalloc, or a CPython that heapprof knows, with HEAPPROF_RUNTIMES unset.",
     false, MALLOC_IS_APART},
    {"Ruby", "Use trace_object_allocations and dump_all of ObjectSpace.", true,
     MALLOC_IS_COLLECTED},
};

const struct unseen *unseen_named(const char *runtime)
{
    static const struct unseen from_a_later_version = {"another runtime", "Use its own profiler.",
                                                       true, MALLOC_IS_COLLECTED};
    for (size_t i = 0; runtime && i < COUNT_OF(RUNTIMES); i++) {
        if (strcmp(RUNTIMES[i].runtime, runtime) == 0)
            return &RUNTIMES[i];
    }
    return runtime ? &from_a_later_version : NULL;
}

const struct unseen *process_unseen(const struct process *process)
{
    array_each(note, &process->notes) {
        if (strcmp(note->key, NOTE_NO_JAVASCRIPT) == 0)
            return unseen_named("Node.js");
    }
    return unseen_named(process_fact(process, FACT_UNSEEN_RUNTIME));
}

const struct unseen *view_unseen(const struct view *view)
{
    bool is_narrowed = view->selection.heaps && view->selection.heaps != (1U << HEAP_COUNT) - 1;
    array_each(index, &view->processes) {
        const struct unseen *unseen = process_unseen(view_process(view, *index));
        if (unseen && (!is_narrowed || unseen->malloc == MALLOC_IS_UNSEEN))
            return unseen;
    }
    return NULL;
}
