#include "report/profile/peak.h"

#include <math.h>

/* The heap is "near its peak" within this many standard errors. */
enum { PLATEAU_DEPTH = 6 };

/* For each path, what it did up to the peak, and the variance of what it freed near that height. */
struct around_peak {
    struct totals totals;
    double freed;
};

static struct around_peak *survey(const struct view *view, uint32_t process, double until,
                                  struct peak *peak)
{
    const struct moments *moments = view_moments(view, process);
    struct around_peak *paths = xcalloc(view->paths.count, sizeof *paths);
    double *trace = xcalloc(moments->count, sizeof *trace);
    peak->time = level_of(moments, until, trace).peak_time;
    array_each(moment, moments) {
        for (struct walk at = walk_of(view, moment); moment->end <= peak->time && walk_next(&at);)
            totals_add(&paths[at.path].totals, at.change);
    }
    for (size_t i = 0; i < view->paths.count; i++)
        estimate_add(&peak->bytes, totals_estimate(&paths[i].totals, METRIC_LIVE));

    double plateau = peak->bytes.value - PLATEAU_DEPTH * sqrt(peak->bytes.variance);
    array_each(moment, moments) {
        if (moment->end > until || trace[moment - moments->items] < plateau)
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind != CHANGE_ALLOCATED)
                paths[at.path].freed += at.change->amount->bytes_variance;
        }
    }
    free(trace);
    return paths;
}

static double churning_variance(const struct around_peak *path)
{
    return fmin(totals_estimate(&path->totals, METRIC_LIVE).variance, fmax(0, path->freed));
}

/* Each time that a level heap replaces its samples, its estimate is drawn afresh, and the largest
 * of n normal draws lies about sqrt(2 ln n) standard errors above their mean. Blocks that stay put
 * are drawn once, so only the paths that churn count. With V a path's variance at the peak, and F
 * that of what it freed near the peak:
 *
 *   churning = sum of min(V, F)     n = (sum of F) / churning     excess = sqrt(2 ln n * churning)
 */
struct peak find_peak(const struct view *view, uint32_t process, double until,
                      double *added_variances)
{
    struct peak peak = {0};
    struct around_peak *paths = survey(view, process, until, &peak);
    double replaced = 0, churning = 0;
    for (size_t i = 0; i < view->paths.count; i++) {
        churning += churning_variance(&paths[i]);
        replaced += paths[i].freed;
    }
    double errors = churning > 0 ? sqrt(2 * log(fmax(1, replaced / churning))) : 0;
    /* An interval spans two standard errors. Let it span the excess and one more. */
    double added_share = pow(fmax(1, (errors + 1) / 2), 2) - 1;
    for (size_t i = 0; added_variances && i < view->paths.count; i++)
        added_variances[i] = churning_variance(&paths[i]) * added_share;
    free(paths);
    peak.bytes.variance += churning * added_share;
    peak.excess_bytes = errors * sqrt(churning);
    return peak;
}
