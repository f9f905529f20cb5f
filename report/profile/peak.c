#include "report/profile/peak.h"

#include <math.h>

/* The heap is "near its peak" within this many standard errors. */
enum { PLATEAU_DEPTH = 6 };

/* The selected heap after one moment. */
struct level {
    struct estimate live;
    double freed_variance; /* in that moment */
};

static void apply_moment(const struct view *view, const struct moment *moment, struct level *level)
{
    const struct process *process = &view->profile->processes.items[moment->process];
    const struct tick *tick = &process->ticks.items[moment->tick];
    level->freed_variance = 0;
    for (size_t i = 0; i < tick->change_count; i++) {
        const struct change *change = &process->changes.items[tick->first_change + i];
        if (view_path_of(view, moment->process, change->stack) == NONE)
            continue;
        double sign = change->kind == CHANGE_ALLOCATED ? 1 : -1;
        level->live.value += sign * change->amount.bytes;
        level->live.variance += sign * change->amount.bytes_variance;
        if (sign < 0)
            level->freed_variance += change->amount.bytes_variance;
    }
}

/* Each time that a level heap replaces its samples, its estimate is drawn afresh, and the largest
 * of n normal draws lies about sqrt(2 ln n) standard errors above their mean. */
static double excess_of(const struct level *levels, size_t count, struct estimate peak)
{
    if (!(peak.variance > 0))
        return 0;
    double floor = peak.value - PLATEAU_DEPTH * sqrt(peak.variance), replaced = 0;
    for (size_t i = 0; i < count; i++) {
        if (levels[i].live.value >= floor)
            replaced += levels[i].freed_variance;
    }
    return sqrt(2 * log(fmax(1, replaced / peak.variance)));
}

struct peak find_peak(const struct view *view, double until)
{
    const struct moment *moments = view->moments.items;
    struct level *levels = xcalloc(view->moments.count, sizeof *levels), level = {0};
    struct peak peak = {.bytes.value = -INFINITY};
    size_t count = 0;
    for (; count < view->moments.count && moments[count].end <= until; count++) {
        apply_moment(view, &moments[count], &level);
        levels[count] = level;
        bool is_last_of_its_time =
            count + 1 == view->moments.count || moments[count + 1].end > moments[count].end;
        if (is_last_of_its_time && level.live.value > peak.bytes.value)
            peak = (struct peak){.time = moments[count].end, .bytes = level.live};
    }
    peak.bytes.variance = fmax(peak.bytes.variance, 0);
    peak.excess = excess_of(levels, count, peak.bytes);
    free(levels);
    return count > 0 ? peak : (struct peak){0};
}

double view_peak_time(const struct view *view)
{
    return find_peak(view, INFINITY).time;
}
