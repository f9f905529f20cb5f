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

static void give_slot(struct outline *outline, uint32_t process)
{
    if (outline->slots[process] == NONE && outline->slot_count < MOST_SLOTS) {
        outline->slots[process] = outline->slot_count++;
        array_push(&outline->exact_times, outline->levels[process].peak_time);
    }
}

static int highest_peak_first(const void *left, const void *right, void *context)
{
    const struct level *levels = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (levels[a].peak != levels[b].peak)
        return levels[a].peak > levels[b].peak ? -1 : 1;
    return a < b ? -1 : 1;
}

static void give_remaining_slots(struct outline *outline, const struct view *view)
{
    size_t count = view->processes.count;
    uint32_t *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = view->processes.items[i];
    /* While all fit, they keep their order, and so a URL keeps its meaning in a later report. */
    if (count > MOST_SLOTS)
        qsort_r(order, count, sizeof *order, highest_peak_first, outline->levels);
    for (size_t i = 0; i < count; i++)
        give_slot(outline, order[i]);
    free(order);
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
    }
    array_sort(&outline->marks, earliest_mark_first);
    size_t count = outline->marks.count, kept = count < MOST_MARKS ? count : MOST_MARKS;
    for (size_t i = 0; i < kept; i++) {
        outline->marks.items[i] = outline->marks.items[i * count / kept];
        array_push(&outline->exact_times, outline->marks.items[i].time);
    }
    outline->marks.count = kept;
}

struct outline outline_of(const struct view *view, unsigned heaps, double until,
                          const uint32_t *wanted, size_t wanted_count)
{
    size_t count = view->profile->processes.count;
    struct outline outline = {.levels = xcalloc(count, sizeof *outline.levels),
                              .slots = xcalloc(count, sizeof *outline.slots)};
    add_peaks(&outline, view, heaps, BY_NOTHING, until);
    add_peaks(&outline, view, heaps, BY_NOTHING, INFINITY);
    add_peaks(&outline, view, heaps, BY_THREAD, INFINITY);
    add_peaks(&outline, view, ~(1U << HEAP_MMAP), BY_NOTHING, INFINITY);
    add_peaks(&outline, view, ~0U, BY_HEAP, INFINITY);
    struct split split = split_of(view, heaps, BY_NOTHING);
    array_each(index, &view->processes)
        follow_levels(view_moments(view, *index), view->lives[*index].end,
                      (struct grouping){group_of, &split}, &outline.levels[*index], NULL);
    free(split.groups);

    for (size_t i = 0; i < count; i++)
        outline.slots[i] = NONE;
    for (size_t i = 0; i < wanted_count && view->processes.count > MOST_SLOTS; i++)
        give_slot(&outline, wanted[i]);
    give_remaining_slots(&outline, view);
    gather_marks(&outline, view);
    return outline;
}

void outline_free(struct outline *outline)
{
    free(outline->levels);
    free(outline->slots);
    array_free(&outline->marks);
    array_free(&outline->exact_times);
}
