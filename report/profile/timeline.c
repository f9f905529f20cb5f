#include "report/profile/timeline.h"

#include <math.h>

struct moments moments_of(const struct process *process, double offset, unsigned heaps)
{
    struct moments moments = {0};
    array_each(tick, &process->ticks) {
        struct moment moment = {
            .start = offset + tick->start,
            .end = offset + tick->end,
            .tick = moments.count,
            .changes = tick->change_count ? process->changes.items + tick->first_change : NULL,
            .change_count = tick->change_count,
        };
        for (size_t i = 0; heaps && i < moment.change_count; i++) {
            prefetch_changes(&moment.changes[i]);
            if (heaps >> moment.changes[i].heap & 1)
                moment_select(&moment, &moment.changes[i]);
        }
        array_push(&moments, moment);
    }
    return moments;
}

struct level level_of(const struct moments *moments, double until, double *trace)
{
    struct level level = {0};
    array_each(moment, moments) {
        if (moment->end > until)
            break;
        level.allocated += moment->allocated;
        level.live += moment->net;
        if (trace)
            trace[moment - moments->items] = level.live;
        if (ends_instant(moments, moment))
            level_note_peak(&level, moment->end);
    }
    return level;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void join_moments(const struct moments *moments, double width, struct times *ends)
{
    array_each(moment, moments) {
        if (moment == array_last(moments) || moment->end <= 0 ||
            floor(moment[1].end / width) > floor(moment->end / width))
            array_push(ends, fmax(0, moment->end));
    }
    array_sort(ends, compare_times);
    size_t kept = 0;
    array_each(end, ends) {
        if (kept == 0 || *end > ends->items[kept - 1])
            ends->items[kept++] = *end;
    }
    ends->count = kept;
}
