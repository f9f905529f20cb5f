#include "report/analysis/growth/suppressions.h"
#include "report/commands/comparison.h"
#include "report/commands/next.h"
#include "report/output/results/analysis_json.h"
#include "report/output/results/analysis_text.h"

#include <math.h>

static bool read_suppressions(const struct invocation *invocation,
                              struct suppressions *suppressions, struct error *error)
{
    array_each(option, &invocation->options)
        if (strcmp(option->key, "suppress") == 0 &&
            !suppressions_read(suppressions, option->value, error))
            return false;
    return true;
}

/* A gate must not pass because it could not look. */
static int gate(const struct leaks *leaks, double most, struct error *error)
{
    if (leaks->total_growth > most)
        return status_for_growth(leaks->total_growth, most, UNIT_BYTES);
    if (leaks->unjudged)
        error_set(error, "--fail-above cannot be checked: %s", leaks->unjudged);
    else if (leaks->total_growth + leaks->undecided_growth > most)
        error_set(error, "--fail-above cannot be checked: growth of %s may or may not be a leak",
                  format_bytes(leaks->undecided_growth).text);
    else if (leaks->is_blind)
        error_set(error,
                  "--fail-above cannot be checked: the resident memory is unknown, because %s",
                  leaks->unaccounted);
    else
        return STATUS_DONE;
    return STATUS_BAD_INPUT;
}

static int report(const struct invocation *invocation, const struct view *view,
                  const struct leaks *leaks, double most, struct error *error)
{
    static const struct next_step explain = {"explain", NULL, "the cause, and what to change"};
    if (option_value(invocation, "json"))
        json_print(stdout, leaks_json(view, leaks));
    else
        print_leaks(stdout, view, leaks);
    if (leaks->found.count > 0)
        offer_next_steps(invocation, &explain, 1);
    return isfinite(most) ? gate(leaks, most, error) : STATUS_DONE;
}

int leaks_main(const struct invocation *invocation, struct error *error)
{
    double most = INFINITY;
    struct suppressions suppressions = {0};
    struct profile profile = {0};
    struct view view = {0};
    int status = STATUS_BAD_INPUT;
    if (option_size(invocation, "fail-above", &most, error) &&
        read_suppressions(invocation, &suppressions, error) &&
        load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                     error) &&
        open_history(invocation, &profile, &view, error)) {
        struct leaks leaks;
        leaks_find(&view, &suppressions, &leaks);
        status = report(invocation, &view, &leaks, most, error);
        leaks_free(&leaks);
    }
    view_close(&view);
    profile_free(&profile);
    suppressions_free(&suppressions);
    return status;
}
