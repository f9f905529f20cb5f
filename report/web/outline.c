#include "report/web/outline.h"

#include <math.h>

enum { MOST_THREAD_PEAKS = 32 };

/* The level that each of a view's paths counts towards. */
struct split {
    const struct view *view;
    uint32_t *groups;
};

static uint32_t group_of(const void *context, uint32_t process, uint32_t stack)
{
    const struct split *split = context;
    uint32_t path = view_path_of(split->view, process, stack);
    return path == NONE ? NONE : split->groups[path];
}

enum split_by { BY_NOTHING, BY_HEAP, BY_THREAD };

/* Free `groups` afterwards. */
static struct split split_of(const struct view *view, unsigned heaps, enum split_by by)
{
    struct split split = {view, xcalloc(view->paths.count, sizeof *split.groups)};
    struct map threads = {0};
    for (uint32_t i = 0; i < view->paths.count; i++) {
        const struct stack *stack = &view->profile->stacks.items[view->paths.items[i].stack];
        uint32_t group = by == BY_THREAD
                             ? map_intern(&threads, &stack->thread, sizeof stack->thread, NULL)
                         : by == BY_HEAP ? stack->heap
                                         : 0;
        split.groups[i] = heaps >> stack->heap & 1 && group < MOST_THREAD_PEAKS ? group : NONE;
    }
    map_free(&threads);
    return split;
}

static void add_peaks(struct outline *outline, const struct view *view, unsigned heaps,
                      enum split_by by, double until)
{
    struct split split = split_of(view, heaps, by);
    struct level levels[MOST_THREAD_PEAKS] = {0};
    follow_levels(&view->moments, until, (struct grouping){group_of, &split}, levels, NULL);
    for (size_t i = 0; i < MOST_THREAD_PEAKS; i++)
        array_push(&outline->exact_times, levels[i].peak_time);
    free(split.groups);
}

static int earliest_mark_first(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void gather_marks(struct outline *outline, const struct view *view)
{
    array_each(index, &view->processes) {
        double offset = view_process_offset(view, *index);
        array_each(mark, &view_process(view, *index)->marks)
            array_push(&outline->marks, (struct mark){offset + mark->time, mark->name});
        array_each(shortage, &view_process(view, *index)->shortages)
            array_push(&outline->marks, (struct mark){offset + shortage->time, "out of memory"});
    }
    array_sort(&outline->marks, earliest_mark_first);
    size_t count = outline->marks.count, kept = count < MOST_MARKS ? count : MOST_MARKS;
    for (size_t i = 0; i < kept; i++) {
        outline->marks.items[i] = outline->marks.items[i * count / kept];
        array_push(&outline->exact_times, outline->marks.items[i].time);
    }
    outline->marks.count = kept;
}

struct outline outline_of(const struct view *view, unsigned heaps, double until)
{
    size_t count = view->profile->processes.count;
    struct outline outline = {.levels = xcalloc(count, sizeof *outline.levels)};
    add_peaks(&outline, view, heaps, BY_NOTHING, until);
    add_peaks(&outline, view, heaps, BY_NOTHING, INFINITY);
    add_peaks(&outline, view, heaps, BY_THREAD, INFINITY);
    add_peaks(&outline, view, ~(1U << HEAP_MMAP), BY_NOTHING, INFINITY);
    add_peaks(&outline, view, ~0U, BY_HEAP, INFINITY);
    struct split split = split_of(view, heaps, BY_NOTHING);
    array_each(index, &view->processes)
        follow_levels(view_moments(view, *index), view->lives[*index].end,
                      (struct grouping){group_of, &split}, &outline.levels[*index], NULL);
    outline.trace = xcalloc(view->moments.count, sizeof *outline.trace);
    follow_levels(&view->moments, INFINITY, (struct grouping){group_of, &split}, &(struct level){0},
                  outline.trace);
    free(split.groups);
    gather_marks(&outline, view);
    return outline;
}

void outline_free(struct outline *outline)
{
    free(outline->trace);
    free(outline->levels);
    array_free(&outline->marks);
    array_free(&outline->exact_times);
}
