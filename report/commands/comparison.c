#include "report/commands/comparison.h"

#include "report/base/terminal.h"

#include <math.h>

enum { SMALL_HEAP = 8 << 20 };

static bool all_have_live(const struct profile *profile)
{
    array_each(process, &profile->processes)
        if (!(process->has & HAS_LIVE))
            return false;
    return true;
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    bool has_times = option_value(invocation, "from") || option_value(invocation, "to");
    if (invocation->operand_count == 2 || (invocation->operand_count == 1 && has_times))
        return true;
    usage_error(invocation, error,
                "a diff needs two inputs, or one with --from WHEN and --to WHEN%s",
                invocation->operand_count > 2 ? "; to merge several, give their folder" : "");
    return false;
}

static bool open_side(struct comparison *comparison, const struct invocation *invocation,
                      size_t side, struct error *error)
{
    struct invocation chosen = *invocation;
    chosen.selection = comparison->selection;
    chosen.selection.at = comparison->when[side];
    const struct profile *profile = &comparison->profiles[invocation->operand_count > 1 ? side : 0];
    return open_selected_view(&chosen, profile, &comparison->views[side], error);
}

static bool compare_moments(struct comparison *comparison, const struct invocation *invocation,
                            struct error *error)
{
    struct view *view = &comparison->views[1];
    double from;
    if (!view_parse_time(view, comparison->when[0], &from, error))
        return false;
    if (view->metric == METRIC_PEAK) {
        if (!open_side(comparison, invocation, 0, error))
            return false;
        diff_views(&comparison->views[0], view, &comparison->diff);
        return true;
    }
    if (from > view->at)
        return fail_with_hint(error, "Swap them.", "--from (%s) is later than --to (%s)",
                              format_duration(from).text, format_duration(view->at).text);
    diff_moments(view, from, view->at, &comparison->diff);
    return true;
}

/* A program that frees everything on its way out ends empty, however much it needed. */
static void warn_of_clean_up(const struct view *view, double at_end)
{
    array_each(index, &view->processes)
        if (view->profile->processes.items[*index].state != PROCESS_ENDED)
            return;
    struct totals *totals = view_totals(view, NONE, -INFINITY, view_peak_time(view));
    double peak = 0;
    for (size_t i = 0; i < view->paths.count; i++)
        peak += totals_estimate(&totals[i], METRIC_LIVE).value;
    free(totals);
    if (peak > SMALL_HEAP && at_end < peak / 10)
        print_warning("the run had freed nearly everything by its end, which is what is compared",
                      "To compare what it held while it ran, add --metric peak or --at 90%.");
}

bool comparison_open(struct comparison *comparison, const struct invocation *invocation,
                     struct error *error)
{
    *comparison = (struct comparison){.selection = invocation->selection};
    if (!check_operands(invocation, error))
        return false;
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!load_profile(invocation, invocation->operands + i, 1, &comparison->profiles[i], error))
            return false;

    bool one_input = invocation->operand_count == 1;
    const char *from = option_value(invocation, "from"), *to = option_value(invocation, "to");
    comparison->when[0] = from ? from : one_input ? "start" : invocation->selection.at;
    comparison->when[1] = to ? to : invocation->selection.at;
    if (comparison->selection.metric == METRIC_DEFAULT) {
        bool live =
            all_have_live(&comparison->profiles[0]) && all_have_live(&comparison->profiles[1]);
        comparison->selection.metric = live ? METRIC_LIVE : METRIC_ALLOC;
    }
    if (!open_side(comparison, invocation, 1, error))
        return false;
    if (one_input ? !compare_moments(comparison, invocation, error)
                  : !open_side(comparison, invocation, 0, error))
        return false;
    if (!one_input)
        diff_views(&comparison->views[0], &comparison->views[1], &comparison->diff);
    if (invocation->selection.metric == METRIC_DEFAULT && !comparison->when[1])
        warn_of_clean_up(&comparison->views[1], comparison->diff.after);
    return true;
}

void comparison_close(struct comparison *comparison)
{
    diff_free(&comparison->diff);
    for (size_t i = 0; i < COUNT_OF(comparison->views); i++)
        view_close(&comparison->views[i]);
    for (size_t i = 0; i < COUNT_OF(comparison->profiles); i++)
        profile_free(&comparison->profiles[i]);
}

bool open_history(const struct invocation *invocation, const struct profile *profile,
                  struct view *view, struct error *error)
{
    struct invocation whole = *invocation;
    if (whole.selection.metric == METRIC_PEAK)
        whole.selection.metric = METRIC_LIVE;
    return open_selected_view(&whole, profile, view, error);
}

int status_for_growth(double growth, double limit, enum unit unit)
{
    if (growth <= limit)
        return STATUS_DONE;
    char *message = xasprintf("growth of %s is above the limit of %s",
                              format_figure(growth, unit).text, format_figure(limit, unit).text);
    fflush(stdout);
    print_failure(message, NULL);
    free(message);
    return STATUS_LIMIT_PASSED;
}
