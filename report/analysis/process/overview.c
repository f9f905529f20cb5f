#include "report/analysis/process/overview.h"

#include "report/base/progress.h"
#include "report/profile/chunks.h"
#include "report/profile/cleanup.h"
#include "report/profile/lifetime.h"
#include "report/profile/peak.h"

#include <math.h>

/* `time` is the process's own. */
static struct heap_overview sum_heap(const struct view *view, uint32_t index, double time)
{
    const struct life *life = &view->lives[index];
    double until = time < view_process(view, index)->duration ? life->start + time : life->end;
    struct totals totals = {0};
    array_each(moment, &life->moments) {
        for (struct walk at = walk_of(view, moment);
             moment->tick != NONE && moment->end <= until && walk_next(&at);)
            totals_add(&totals, at.change);
    }
    struct peak peak = find_peak(view, index, until, NULL);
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
    selection.chunks = view_hides_chunks(whole) ? CHUNKS_HIDDEN : CHUNKS_KEPT;
    selection.metric = METRIC_DEFAULT;
    selection.at = NULL;
    struct view view;
    if (!view_open(&view, whole->profile, &selection, &(struct error){0}))
        return;
    array_each(entry, &overview->processes) {
        uint32_t index = entry->process - whole->profile->processes.items;
        entry->heaps[heap] = sum_heap(&view, index, view_process_time(whole, index));
    }
    view_close(&view);
}

bool overview_of(const struct profile *profile, const struct selection *selection,
                 struct overview *overview, struct error *error)
{
    PROGRESS("Summing");
    *overview = (struct overview){0};
    struct view view;
    if (!view_open(&view, profile, selection, error))
        return false;
    array_each(index, &view.processes) {
        struct process_overview entry = {.process = &profile->processes.items[*index]};
        double time = view_process_time(&view, *index);
        entry.time = fmax(time, 0);
        entry.is_counted = view_counts_process(&view, *index);
        entry.follows_cleanup = view_follows_cleanup(&view, *index);
        entry.level = view_level(&view, *index, view.at);
        entry.has_residency = residency_at(profile, entry.process, time, &entry.residency);
        array_push(&overview->processes, entry);
    }
    overview->peak = view_level(&view, NONE, view.at).peak;
    unsigned heaps = heaps_present(profile) & (selection->heaps ? selection->heaps : ~0U);
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (heaps >> heap & 1)
            add_heap(overview, &view, *selection, heap);
    }
    view_close(&view);
    return true;
}
