#include "report/commands/comparison.h"

#include "report/base/terminal.h"
#include "report/profile/chunks.h"
#include "report/profile/lifetime.h"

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
    if (invocation->selection.at && option_value(invocation, "to") &&
        (invocation->operand_count == 1 || option_value(invocation, "from")))
        return fail(error, "--at cannot go with --to here: no other moment is left for it to name");
    if (invocation->operand_count == 2 || (invocation->operand_count == 1 && has_times))
        return true;
    usage_error(invocation, error,
                "a diff needs two inputs, or one with --from WHEN and --to WHEN%s",
                invocation->operand_count > 2 ? "; to merge several, give their folder" : "");
    return false;
}

static bool open_side(struct comparison *comparison, bool newer,
                      const struct invocation *invocation, const struct profile *profile,
                      enum metric metric, const char *when, struct error *error)
{
    struct invocation side = *invocation;
    side.selection.metric = metric;
    side.selection.at = when;
    side.selection.judges = metric != METRIC_PEAK && !metric_is_cumulative(metric);
    side.selection.side_by_side = side.selection.judges;
    return open_noted_view(&side, profile, &comparison->views[newer], &comparison->notes, error);
}

static bool changes_after(const struct view *view, double time)
{
    array_each(moment, &view->moments)
        if (moment->end > time)
            return moment->end <= view->at;
    return false;
}

/* The newer view is open. Under METRIC_PEAK each end is the highest point up to its moment. */
static bool compare_moments(struct comparison *comparison, const struct invocation *invocation,
                            struct error *error)
{
    struct view *older = &comparison->views[0], *view = &comparison->views[1];
    const char *from = option_value(invocation, "from") ?: "start", *to = view->selection.at;
    double start, end = view->duration;
    if (!view_parse_time(view, from, &start, error) ||
        (to && !view_parse_time(view, to, &end, error)))
        return false;
    if (start > end)
        return fail_with_hint(error, "Swap them.", "--from (%s) is later than --to (%s)",
                              format_duration(start).text, format_duration(end).text);
    /* From the peak that the clean-up follows, there is only the clean-up to see. */
    if (!to && view->before_teardown && !changes_after(view, start)) {
        to = view->selection.at = "end";
        view->at = view->duration;
    }
    view->selection.since = start;
    if (view->selection.side_by_side)
        view_move(view, view->at, !to || strcmp(to, "teardown") == 0);
    if (view->metric == METRIC_PEAK) {
        if (!open_side(comparison, false, invocation, view->profile, METRIC_PEAK, from, error))
            return false;
        start = older->at;
    }
    diff_moments(view, start, view->at, &comparison->diff);
    return true;
}

/* The newer view is open. */
static bool compare_inputs(struct comparison *comparison, const struct invocation *invocation,
                           const struct profile *older_profile, struct error *error)
{
    struct view *older = &comparison->views[0], *newer = &comparison->views[1];
    const char *from = option_value(invocation, "from") ?: invocation->selection.at;
    if (!open_side(comparison, false, invocation, older_profile, newer->metric, from, error))
        return false;
    diff_views(older, newer, &comparison->diff);
    return true;
}

/* A program that frees each batch when it is done ends empty, however much it needed. */
static void warn_of_clean_up(struct profile *notes, const struct view *view, double at_end)
{
    double peak = view_level(view, NONE, INFINITY).peak;
    if (!view->any_runs && view_seconds_lived(view) > 0 && peak > SMALL_HEAP && at_end < peak / 10)
        profile_warn(notes, "To compare what it held while it ran, add --metric peak.",
                     "the run had freed nearly everything by its end, which is what is compared");
}

/* A restart stands in for the runs that are left out, but nothing does for another program. */
static void warn_of_omitted_program(struct profile *notes, const struct view *view)
{
    struct map programs = {0};
    array_each(index, &view->processes) {
        const char *program = view_process(view, *index)->program;
        if (view_counts_process(view, *index))
            map_intern(&programs, program, strlen(program), NULL);
    }
    const char *omitted = NULL;
    double most = SMALL_HEAP;
    array_each(index, &view->processes) {
        const struct life *life = &view->lives[*index];
        const char *program = view_process(view, *index)->program;
        double bytes = view_level(view, *index, life->work_end).live;
        if (bytes > most && life->end >= view->selection.since &&
            map_find(&programs, program, strlen(program)) == MAP_ABSENT) {
            most = bytes;
            omitted = program;
        }
    }
    map_free(&programs);
    if (omitted)
        profile_warn(notes, "To compare one program, add --tag program=NAME.",
                     "%s, which held %s, did not run beside the processes that are compared",
                     omitted, format_bytes(most).text);
}

static bool compare(struct comparison *comparison, const struct invocation *invocation,
                    const struct profile profiles[2], struct error *error)
{
    size_t count = invocation->operand_count;
    enum metric metric = invocation->selection.metric;
    if (metric == METRIC_DEFAULT)
        metric =
            all_have_live(&profiles[0]) && all_have_live(&profiles[1]) ? METRIC_LIVE : METRIC_ALLOC;
    const char *to = option_value(invocation, "to") ?: invocation->selection.at;
    const struct view *newer = &comparison->views[1];
    bool compared =
        open_side(comparison, true, invocation, &profiles[count - 1], metric, to, error) &&
        (count == 1 ? compare_moments(comparison, invocation, error)
                    : compare_inputs(comparison, invocation, profiles, error));
    if (compared && invocation->selection.metric == METRIC_DEFAULT && !to)
        warn_of_clean_up(&comparison->notes, newer, comparison->diff.after);
    if (compared && newer->omits_ended)
        warn_of_omitted_program(&comparison->notes, newer);
    return compared;
}

/* The growth of the pools' blocks or of their chunks, whichever it compares. Only what is resident
 * counts, since a chunk may be a mere reservation. */
static double growth_in_pools(const struct diff *diff)
{
    double *older = view_resident_shares(diff->older, NONE, diff->from);
    double *newer = view_resident_shares(diff->newer, NONE, diff->to), growth = 0;
    array_each(path, &diff->paths) {
        const struct stack *stack =
            &path->view->profile->stacks.items[path->view->paths.items[path->path].stack];
        if (stack->is_chunk || stack->heap == HEAP_POOL)
            growth += (path->after - path->before) *
                      (path->view == diff->newer ? newer : older)[path->path];
    }
    free(older);
    free(newer);
    return growth;
}

static void close_diff(struct comparison *comparison)
{
    diff_free(&comparison->diff);
    for (size_t i = 0; i < COUNT_OF(comparison->views); i++)
        view_close(&comparison->views[i]);
    profile_free(&comparison->notes);
    comparison->notes = (struct profile){0};
}

/* Pools' blocks hide their chunks. If the chunks changed by over twice as much, this compares them
 * instead, and says so. */
static bool compare_minding_chunks(struct comparison *comparison,
                                   const struct invocation *invocation,
                                   const struct profile profiles[2], struct error *error)
{
    const double least = 1 << 20;
    const struct diff *diff = &comparison->diff;
    if (!compare(comparison, invocation, profiles, error))
        return false;
    if (invocation->selection.heaps ||
        (diff->metric != METRIC_LIVE && diff->metric != METRIC_PEAK) ||
        !(heaps_with_chunks(diff->older->profile) | heaps_with_chunks(diff->newer->profile)))
        return true;
    struct invocation beneath = *invocation;
    beneath.selection.chunks = CHUNKS_FOR_POOLS;
    struct comparison trial = {0};
    bool tell_more =
        compare(&trial, &beneath, profiles, &(struct error){0}) && trial.diff.total != 0 &&
        trial.diff.growth >= diff->growth &&
        fabs(growth_in_pools(&trial.diff)) > fmax(2 * fabs(growth_in_pools(diff)), least);
    close_diff(&trial);
    if (!tell_more)
        return true;
    close_diff(comparison);
    profile_warn(&comparison->notes, "To compare the blocks, add --heap pool.",
                 "the chunks of pools changed far more than their blocks, so they are compared");
    return compare(comparison, &beneath, profiles, error);
}

bool comparison_open(struct comparison *comparison, const struct invocation *invocation,
                     struct error *error)
{
    *comparison = (struct comparison){0};
    struct profile *profiles = comparison->profiles;
    size_t count = invocation->operand_count;
    if (!check_operands(invocation, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!load_profile(invocation, invocation->operands + i, 1, &profiles[i], error))
            return false;
    bool compared = compare_minding_chunks(comparison, invocation, profiles, error);
    print_warnings(&comparison->notes);
    return compared;
}

bool comparison_open_again(struct comparison *other, const struct comparison *first,
                           const struct invocation *invocation, enum metric metric, unsigned heaps)
{
    *other = (struct comparison){0};
    struct invocation changed = *invocation;
    changed.selection.heaps = heaps;
    if (metric != first->diff.metric)
        changed.selection.metric = metric;
    return compare_minding_chunks(other, &changed, first->profiles, &(struct error){0});
}

void comparison_close(struct comparison *comparison)
{
    close_diff(comparison);
    for (size_t i = 0; i < COUNT_OF(comparison->profiles); i++)
        profile_free(&comparison->profiles[i]);
}
