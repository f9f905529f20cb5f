#include "report/analysis/process/overview.h"

#include "report/profile/peak.h"

#include <math.h>

static struct heap_overview sum_heap(const struct view *view, uint32_t index, double until)
{
    struct view alone = *view; /* with the moments of this process only */
    alone.moments = (__typeof__(alone.moments)){0};
    struct totals totals = {0};
    for (uint32_t tick = 0; tick < view_process(view, index)->ticks.count; tick++) {
        struct moment moment = view_moment(view, index, tick);
        if (moment.end > until)
            break;
        array_push(&alone.moments, moment);
        for (struct walk at = walk_of(view, &moment); walk_next(&at);)
            totals_add(&totals, at.change);
    }
    struct peak peak = find_peak(&alone, INFINITY);
    array_free(&alone.moments);
    return (struct heap_overview){
        .used = totals.allocated.bytes != 0 || totals.allocated.objects != 0,
        .allocated = totals_estimate(&totals, METRIC_ALLOC),
        .allocations = totals_estimate(&totals, METRIC_ALLOC_COUNT),
        .live = totals_estimate(&totals, METRIC_LIVE),
        .live_blocks = totals_estimate(&totals, METRIC_LIVE_COUNT),
        .peak = peak.bytes,
        .peak_time = fmax(0, peak.time - view_process_offset(view, index)),
    };
}

static void add_heap(struct overview *overview, const struct view *whole,
                     struct selection selection, enum heap heap)
{
    selection.heaps = 1U << heap;
    selection.metric = METRIC_DEFAULT;
    selection.at = NULL;
    struct view view;
    if (!view_open(&view, whole->profile, &selection, &(struct error){0}))
        return;
    array_each(entry, &overview->processes) {
        uint32_t index = entry->process - whole->profile->processes.items;
        entry->heaps[heap] = sum_heap(&view, index, whole->at + (whole->origin - view.origin));
    }
    view_close(&view);
}

double selected_process_time(const struct view *view, uint32_t process)
{
    double offset = view_process_offset(view, process);
    double duration = view->profile->processes.items[process].duration;
    return view->at >= offset + duration ? duration : view->at - offset;
}

static unsigned heaps_in(const struct profile *profile)
{
    unsigned heaps = 0;
    array_each(stack, &profile->stacks)
        heaps |= 1U << stack->heap;
    return heaps;
}

bool overview_of(const struct profile *profile, const struct selection *selection,
                 struct overview *overview, struct error *error)
{
    *overview = (struct overview){0};
    struct view view;
    if (!view_open(&view, profile, selection, error))
        return false;
    array_each(index, &view.processes) {
        struct process_overview entry = {.process = &profile->processes.items[*index]};
        double time = selected_process_time(&view, *index);
        entry.time = fmax(time, 0);
        entry.has_residency = residency_at(profile, entry.process, time, &entry.residency);
        array_push(&overview->processes, entry);
    }
    unsigned heaps = heaps_in(profile) & (selection->heaps ? selection->heaps : ~0U);
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (heaps >> heap & 1)
            add_heap(overview, &view, *selection, heap);
    }
    view_close(&view);
    return true;
}
