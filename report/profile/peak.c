#include "report/profile/peak.h"

#include <math.h>

/* The heap is "near its peak" within this many standard errors. */
enum { PLATEAU_DEPTH = 6 };

/* By how much a moment changed the selected live bytes. */
static double growth_in(const struct view *view, const struct moment *moment)
{
    double growth = 0;
    for (struct walk at = walk_of(view, moment); walk_next(&at);)
        growth += change_sign(at.change) * at.change->amount.bytes;
    return growth;
}

static double time_of_most(const struct view *view, double until)
{
    double live = 0, highest = -INFINITY, time = 0;
    array_each(moment, &view->moments) {
        if (moment->end > until)
            break;
        live += growth_in(view, moment);
        bool is_last_of_its_time =
            moment == array_last(&view->moments) || moment[1].end > moment->end;
        if (is_last_of_its_time && live > highest) {
            highest = live;
            time = moment->end;
        }
    }
    return time;
}

double view_peak_time(const struct view *view)
{
    return time_of_most(view, INFINITY);
}

/* Returns the selected live bytes at `time`, and sets each path's variance. */
static struct estimate live_at(const struct view *view, double time, double *variances)
{
    struct totals *totals = xcalloc(view->paths.count, sizeof *totals);
    array_each(moment, &view->moments) {
        if (moment->end > time)
            break;
        for (struct walk at = walk_of(view, moment); walk_next(&at);)
            totals_add(&totals[at.path], at.change);
    }
    struct estimate sum = {0};
    for (size_t i = 0; i < view->paths.count; i++) {
        struct estimate live = totals_estimate(&totals[i], METRIC_LIVE);
        variances[i] = live.variance;
        estimate_add(&sum, live);
    }
    free(totals);
    return sum;
}

/* For each path, the variance of what it freed while the heap stood above `level`. */
static double *freed_above(const struct view *view, double level, double until)
{
    double *freed = xcalloc(view->paths.count, sizeof *freed), live = 0;
    array_each(moment, &view->moments) {
        live += growth_in(view, moment);
        if (live < level || moment->end > until)
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (at.change->kind != CHANGE_ALLOCATED)
                freed[at.path] += at.change->amount.bytes_variance;
        }
    }
    return freed;
}

/* Each time that a level heap replaces its samples, its estimate is drawn afresh, and the largest
 * of n normal draws lies about sqrt(2 ln n) standard errors above their mean. Blocks that stay put
 * are drawn once, so only the paths that churn count. With V a path's variance at the peak, and F
 * that of what it freed near the peak:
 *
 *   churning = sum of min(V, F)     n = (sum of F) / churning     excess = sqrt(2 ln n * churning)
 */
struct peak find_peak_by_path(const struct view *view, double until, double *added_variances)
{
    struct peak peak = {.time = time_of_most(view, until)};
    double *variances = added_variances, replaced = 0, churning = 0;
    peak.bytes = live_at(view, peak.time, variances);
    double *freed =
        freed_above(view, peak.bytes.value - PLATEAU_DEPTH * sqrt(peak.bytes.variance), until);
    for (size_t i = 0; i < view->paths.count; i++) {
        variances[i] = fmin(variances[i], freed[i]);
        churning += variances[i];
        replaced += freed[i];
    }
    free(freed);

    double errors = churning > 0 ? sqrt(2 * log(fmax(1, replaced / churning))) : 0;
    /* An interval spans two standard errors. Let it span the excess and one more. */
    double added_share = pow(fmax(1, (errors + 1) / 2), 2) - 1;
    for (size_t i = 0; i < view->paths.count; i++)
        added_variances[i] = variances[i] * added_share;
    peak.bytes.variance += churning * added_share;
    peak.excess_bytes = errors * sqrt(churning);
    return peak;
}

struct peak find_peak(const struct view *view, double until)
{
    double *unused = xcalloc(view->paths.count, sizeof *unused);
    struct peak peak = find_peak_by_path(view, until, unused);
    free(unused);
    return peak;
}
