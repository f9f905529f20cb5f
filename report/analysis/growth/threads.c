#include "report/analysis/growth/threads.h"

#include "report/profile/residence.h"

#include <math.h>

static bool makes_threads(const struct view *view, uint32_t path)
{
    return is_thread_stack(path_stack(view, path));
}

static bool passes(const struct view *view, uint32_t path, uint32_t name)
{
    for (uint32_t i = 0; i < view->paths.items[path].depth; i++)
        if (view->paths.items[path].steps[i].name == name)
            return true;
    return false;
}

static struct leaked_threads count_threads(const struct leak *leak, const struct leak_part *part)
{
    const struct view *view = part->view;
    struct leaked_threads threads = {.view = view, .path = part->path};
    uint32_t name = view->paths.items[part->path].steps[part->step].name;
    struct totals *totals = view_totals(view, leak->process, leak->until);
    double all = 0, running = NAN;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        double count =
            makes_threads(view, path) ? totals_estimate(&totals[path], METRIC_LIVE_COUNT).value : 0;
        all += count;
        threads.count += passes(view, path, name) ? count : 0;
    }
    free(totals);

    /* The kernel counts those that run, but not by who made them. */
    array_each(reading, &view_process(view, leak->process)->vitals)
        if (vitals_has(reading, VITAL_THREADS))
            running = fmax(running, (double)reading->value[VITAL_THREADS]);
    threads.fate = running < threads.count / 2         ? THREADS_AWAIT_JOIN
                   : all - running < threads.count / 2 ? THREADS_RUN
                                                       : THREADS_DO_EITHER;
    return threads;
}

struct leaked_threads leaked_threads_of(const struct leak *leak)
{
    array_each(part, &leak->parts) {
        if (makes_threads(part->view, part->path))
            return count_threads(leak, part);
    }
    return (struct leaked_threads){0};
}
