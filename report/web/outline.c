#include "report/web/outline.h"

#include <math.h>

enum { MOST_THREAD_PEAKS = 32 };

/* The levels whose peaks the page can be asked for, each of all processes together. */
enum {
    LEVEL_CHOSEN,
    LEVEL_UP_TO_UNTIL,
    LEVEL_UNMAPPED,
    LEVEL_OF_HEAP,
    LEVEL_OF_THREAD = LEVEL_OF_HEAP + HEAP_COUNT,
    LEVEL_COUNT = LEVEL_OF_THREAD + MOST_THREAD_PEAKS,
};

/* For each path, its thread's number, up to MOST_THREAD_PEAKS for all the rest. Free it. */
static uint8_t *threads_of(const struct view *view)
{
    uint8_t *numbers = xcalloc(view->paths.count, sizeof *numbers);
    struct map threads = {0};
    for (uint32_t i = 0; i < view->paths.count; i++) {
        const struct stack *stack = &view->profile->stacks.items[view->paths.items[i].stack];
        uint32_t number = map_intern(&threads, &stack->thread, sizeof stack->thread, NULL);
        numbers[i] = number < MOST_THREAD_PEAKS ? number : MOST_THREAD_PEAKS;
    }
    map_free(&threads);
    return numbers;
}

/* Returns the moment with only `heaps` selected. */
static struct moment add_to_levels(struct level *levels, const struct view *view, unsigned heaps,
                                   const uint8_t *threads, const struct moment *moment)
{
    struct moment chosen = {0};
    for (struct walk at = walk_of(view, moment); walk_next(&at);) {
        double bytes = change_sign(at.change) * at.change->amount->bytes;
        /* Beside the pools, the chunks that they are carved from would count twice. */
        bool is_chunk = view->profile->stacks.items[at.change->stack].is_chunk;
        levels[LEVEL_OF_HEAP + at.change->heap].live +=
            is_chunk && at.change->heap == HEAP_POOL ? 0 : bytes;
        levels[LEVEL_UNMAPPED].live += is_chunk || at.change->heap == HEAP_MMAP ? 0 : bytes;
        if (!(heaps >> at.change->heap & 1) || (is_chunk && heaps >> HEAP_POOL & 1))
            continue;
        moment_select(&chosen, at.change);
        if (threads[at.path] < MOST_THREAD_PEAKS)
            levels[LEVEL_OF_THREAD + threads[at.path]].live += bytes;
    }
    levels[LEVEL_CHOSEN].live += chosen.net;
    return chosen;
}

static void follow_levels(struct outline *outline, const struct view *view, unsigned heaps,
                          double until)
{
    struct level levels[LEVEL_COUNT] = {0};
    uint8_t *threads = threads_of(view);
    array_each(moment, &view->moments) {
        struct moment chosen = add_to_levels(levels, view, heaps, threads, moment);
        outline->trace[moment - view->moments.items] = levels[LEVEL_CHOSEN].live;
        levels[LEVEL_UP_TO_UNTIL].live += moment->end <= until ? chosen.net : 0;
        for (size_t i = 0; i < LEVEL_COUNT && ends_instant(&view->moments, moment); i++)
            level_note_peak(&levels[i], moment->end);
        struct level *own = &outline->levels[moment->process];
        if (moment->end <= view->lives[moment->process].end) {
            own->allocated += chosen.allocated;
            own->live += chosen.net;
            level_note_peak(own, moment->end);
        }
    }
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        array_push(&outline->exact_times, levels[i].peak_time);
    free(threads);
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
    outline.trace = xcalloc(view->moments.count, sizeof *outline.trace);
    follow_levels(&outline, view, heaps, until);
    gather_marks(&outline, view);
    for (int step = 1; view->duration > RECENT_SECONDS && step <= RECENT_STEPS; step++)
        array_push(&outline.exact_times,
                   view->duration - step * (double)RECENT_SECONDS / RECENT_STEPS);
    return outline;
}

void outline_free(struct outline *outline)
{
    free(outline->trace);
    free(outline->levels);
    array_free(&outline->marks);
    array_free(&outline->exact_times);
}
