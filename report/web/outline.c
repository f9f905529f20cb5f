#include "report/web/outline.h"

#include "report/analysis/ranking/blame.h"

#include <math.h>

enum { MOST_THREAD_PEAKS = 32 };

/* The levels that are followed: these, then one for each process. */
enum {
    LEVEL_OF_HEAP = 0,
    LEVEL_OF_OPENING = LEVEL_OF_HEAP + HEAP_COUNT,
    LEVEL_OF_ALL_BUT_MMAP,
    LEVEL_OF_THREAD,
    LEVEL_OF_PROCESS = LEVEL_OF_THREAD + MOST_THREAD_PEAKS,
};

static void apply(struct heap_level *level, const struct change *change)
{
    bool allocated = change->kind == CHANGE_ALLOCATED;
    level->allocated += allocated ? change->amount.bytes : 0;
    level->live += allocated ? change->amount.bytes : -change->amount.bytes;
}

static void note_peak(struct heap_level *level, double time)
{
    if (level->live > level->peak) {
        level->peak = level->live;
        level->peak_time = time;
    }
}

/* Numbers the threads' names, for each path. */
static uint32_t *thread_numbers(const struct view *view)
{
    uint32_t *numbers = xcalloc(view->paths.count, sizeof *numbers);
    struct map names = {0};
    for (size_t i = 0; i < view->paths.count; i++) {
        const char *name = view->profile->stacks.items[view->paths.items[i].stack].thread;
        numbers[i] = map_intern(&names, name, strlen(name), NULL);
    }
    map_free(&names);
    return numbers;
}

static void apply_moment(const struct view *view, const struct moment *moment, unsigned heaps,
                         const uint32_t *threads, struct heap_level *levels)
{
    for (struct walk at = walk_of(view, moment); walk_next(&at);) {
        const struct change *change = at.change;
        enum heap heap = path_heap(view, at.path);
        apply(&levels[LEVEL_OF_HEAP + heap], change);
        if (heap != HEAP_MMAP)
            apply(&levels[LEVEL_OF_ALL_BUT_MMAP], change);
        if (!(heaps >> heap & 1))
            continue;
        apply(&levels[LEVEL_OF_OPENING], change);
        apply(&levels[LEVEL_OF_PROCESS + moment->process], change);
        if (threads[at.path] < MOST_THREAD_PEAKS)
            apply(&levels[LEVEL_OF_THREAD + threads[at.path]], change);
    }
}

/* Returns when the opening heaps peaked, no later than `until`. */
static double follow_levels(const struct view *view, unsigned heaps, double until,
                            struct heap_level *levels)
{
    uint32_t *threads = thread_numbers(view);
    double early_peak = 0;
    array_each(moment, &view->moments) {
        apply_moment(view, moment, heaps, threads, levels);
        note_peak(&levels[LEVEL_OF_PROCESS + moment->process], moment->end);
        if (moment != array_last(&view->moments) && moment[1].end == moment->end)
            continue;
        for (size_t i = 0; i < LEVEL_OF_PROCESS; i++)
            note_peak(&levels[i], moment->end);
        if (moment->end <= until)
            early_peak = levels[LEVEL_OF_OPENING].peak_time;
    }
    free(threads);
    return early_peak;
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
    const struct heap_level *levels = context;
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
    struct heap_level *levels = xcalloc(LEVEL_OF_PROCESS + count, sizeof *levels);
    struct outline outline = {.levels = levels, .slots = xcalloc(count, sizeof *outline.slots)};
    array_push(&outline.exact_times, follow_levels(view, heaps, until, levels));
    for (size_t i = 0; i < LEVEL_OF_PROCESS; i++)
        array_push(&outline.exact_times, levels[i].peak_time);
    memmove(levels, levels + LEVEL_OF_PROCESS, count * sizeof *levels);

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
