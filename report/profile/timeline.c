#include "report/profile/timeline.h"

#include <math.h>

struct moments moments_of(const struct profile *profile, uint32_t process, double offset,
                          unsigned heaps)
{
    const struct process *own = &profile->processes.items[process];
    struct moments moments = {0};
    array_each(tick, &own->ticks) {
        struct moment moment = {offset + tick->start,
                                offset + tick->end,
                                process,
                                moments.count,
                                tick->change_count ? own->changes.items + tick->first_change : NULL,
                                .change_count = tick->change_count};
        for (size_t i = 0; heaps && i < moment.change_count; i++)
            if (heaps >> moment.changes[i].heap & 1)
                moment_select(&moment, &moment.changes[i]);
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
        bool ends_instant = moment == array_last(moments) || moment[1].end != moment->end;
        if (ends_instant && level.live > level.peak) {
            level.peak = level.live;
            level.peak_time = moment->end;
        }
    }
    return level;
}

void follow_levels(const struct moments *moments, double until, struct grouping grouping,
                   struct level *levels, double *trace)
{
    ARRAY(uint32_t) risen = {0};
    array_each(moment, moments) {
        if (moment->end > until)
            break;
        for (size_t i = 0; i < moment->change_count; i++) {
            const struct change *change = &moment->changes[i];
            uint32_t group = grouping.group_of(grouping.context, moment->process, change->stack);
            if (group == NONE)
                continue;
            struct level *level = &levels[group];
            bool was_below = level->live <= level->peak;
            level->allocated += change->kind == CHANGE_ALLOCATED ? change->amount->bytes : 0;
            level->live += change_sign(change) * change->amount->bytes;
            if (was_below && level->live > level->peak)
                array_push(&risen, group);
        }
        if (trace)
            trace[moment - moments->items] = levels[0].live;
        if (moment != array_last(moments) && moment[1].end == moment->end)
            continue;
        array_each(group, &risen) {
            if (levels[*group].live > levels[*group].peak) {
                levels[*group].peak = levels[*group].live;
                levels[*group].peak_time = moment->end;
            }
        }
        risen.count = 0;
    }
    array_free(&risen);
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
