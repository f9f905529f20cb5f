/* What the metrics mean, and how far an estimate can be trusted. */
#include "report/profile/view.h"

#include <math.h>

const char *metric_name(enum metric metric)
{
    static const char *const names[] = {
        [METRIC_DEFAULT] = "default",
        [METRIC_ALLOC] = "alloc",
        [METRIC_LIVE] = "live",
        [METRIC_PEAK] = "peak",
        [METRIC_ALLOC_COUNT] = "alloc-count",
        [METRIC_LIVE_COUNT] = "live-count",
        [METRIC_RESIDENT] = "resident",
        [METRIC_TEMPORARY] = "temporary",
    };
    return names[metric];
}

enum metric metric_named(const char *name)
{
    enum metric metric = METRIC_ALLOC;
    while (strcmp(metric_name(metric), name) != 0)
        metric++;
    return metric;
}

const char *heap_name(enum heap heap)
{
    static const char *const names[HEAP_COUNT] = {
        [HEAP_MALLOC] = "malloc", [HEAP_MMAP] = "mmap",     [HEAP_JS] = "js",
        [HEAP_JAVA] = "java",     [HEAP_PYTHON] = "python", [HEAP_POOL] = "pool"};
    return names[heap];
}

static bool is_wholly_unitless(const struct view *view)
{
    array_each(index, &view->processes) {
        if (!view_process(view, *index)->unitless)
            return false;
    }
    return true;
}

enum unit view_unit(const struct view *view)
{
    return metric_is_count(view->metric) || is_wholly_unitless(view) ? UNIT_COUNT : UNIT_BYTES;
}

const char *view_measure(const struct view *view)
{
    static const char *const phrases[] = {
        [METRIC_ALLOC] = "allocated",
        [METRIC_LIVE] = "live",
        [METRIC_PEAK] = "live at the peak",
        [METRIC_ALLOC_COUNT] = "allocations",
        [METRIC_LIVE_COUNT] = "live objects",
        [METRIC_RESIDENT] = "resident",
        [METRIC_TEMPORARY] = "temporary blocks",
    };
    return is_wholly_unitless(view) ? "in all" : phrases[view->metric];
}

struct estimate totals_estimate(const struct totals *totals, enum metric metric)
{
    if (metric == METRIC_TEMPORARY)
        return (struct estimate){totals->temporary, totals->temporary_variance};
    struct estimate allocated = amount_estimate(&totals->allocated, metric);
    if (metric == METRIC_DEFAULT || metric_is_cumulative(metric))
        return allocated;
    struct estimate live = live_estimate(allocated, amount_estimate(&totals->freed, metric));
    if (metric != METRIC_RESIDENT || live.value == 0)
        return live;
    double resident = live.value - totals->absent;
    return (struct estimate){resident, live.variance * pow(resident / live.value, 2)};
}

/* With n samples of weight w the value is nw and the variance nw². A low count therefore also
 * understates its own error, and the normal interval misses on that side. Two more samples' worth
 * of variance brings it to about 95% at every n; tests/unit/estimate_test.c measures that. */
double estimate_error(struct estimate estimate)
{
    const double added_samples = 2;
    if (!(estimate.variance > 0))
        return 0;
    double samples = fmax(1, estimate.value * estimate.value / estimate.variance);
    return Z_95 * sqrt(estimate.variance * (1 + added_samples / samples));
}
