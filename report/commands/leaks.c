#include "report/analysis/growth/suppressions.h"
#include "report/analysis/rules/out_of_memory.h"
#include "report/base/terminal.h"
#include "report/commands/collect.h"
#include "report/commands/comparison.h"
#include "report/commands/next.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_json.h"
#include "report/output/results/analysis_text.h"
#include "report/output/results/lost.h"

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

static int status_for_loss(double total, double most)
{
    char *message = xasprintf("%s lost or leaked is above the limit of %s",
                              format_bytes(total).text, format_bytes(most).text);
    fflush(stdout);
    print_failure(message, NULL);
    free(message);
    return STATUS_LIMIT_PASSED;
}

/* A gate must not pass because it could not look. Under `run --lost`, a short run was looked at. */
static int gate(const struct view *view, const struct leaks *leaks, const struct lost *lost,
                bool ran_out, double most, struct error *error)
{
    double total = lost_and_grown(view, lost, leaks);
    if (total > most)
        return lost->found.count > 0 ? status_for_loss(total, most)
                                     : status_for_growth(total, most, UNIT_BYTES);
    if (leaks->unseen)
        return refuse_for_unseen(leaks->unseen, error);
    if (lost->unchecked > 0)
        error_set(error, "--fail-above cannot be checked: a process may have lost more: %s",
                  lost->doubt);
    else if (leaks->unjudged && (!lost->was_asked || view_selects_nothing(view)))
        error_set(error, "--fail-above cannot be checked: %s", leaks->unjudged);
    else if (total + leaks->undecided_growth > most)
        error_set(error, "--fail-above cannot be checked: growth of %s may or may not be a leak",
                  format_bytes(leaks->undecided_growth).text);
    else if (ran_out)
        error_set(error, "--fail-above cannot be checked: a process ran out of memory");
    else if (leaks->is_blind && !lost->was_asked)
        error_set(error,
                  "--fail-above cannot be checked: the resident memory is unknown, because %s",
                  leaks->unaccounted);
    else
        return STATUS_DONE;
    return STATUS_BAD_INPUT;
}

static int report(const struct invocation *invocation, const struct view *view,
                  const struct leaks *leaks, const struct lost *lost, double most,
                  struct error *error)
{
    static const struct next_step explain = {"explain", NULL, "the cause, and what to change"};
    struct findings failures = {0};
    explain_failures(view, &failures);
    bool ran_out = false;
    array_each(failure, &failures.list) {
        ran_out |= failure->severity == SEVERITY_CRITICAL;
        if (!option_value(invocation, "json"))
            print_paragraph(stdout, "%s", failure->bottleneck);
    }
    findings_free(&failures);
    if (option_value(invocation, "json")) {
        json_t *document = leaks_json(view, leaks);
        json_object_set_new(document, "ran_out_of_memory", json_boolean(ran_out));
        add_lost_json(document, view, lost);
        json_print(stdout, document);
    } else {
        print_lost(stdout, view, lost);
        if (lost->was_asked && leaks->unjudged)
            printf("Growth was not judged: %s.\n", leaks->unjudged);
        else
            print_leaks(stdout, view, leaks);
    }
    if (leaks->found.count > 0 || ran_out)
        offer_next_steps(invocation, &explain, 1);
    return isfinite(most) ? gate(view, leaks, lost, ran_out, most, error) : STATUS_DONE;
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
        (!option_value(invocation, "collect") ||
         collect_garbage(invocation->operands, invocation->operand_count, error)) &&
        load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                     error) &&
        open_history(invocation, &profile, &view, error)) {
        struct leaks leaks;
        leaks_find(&view, &suppressions, &leaks);
        struct lost lost;
        lost_find(&view, &suppressions, &lost);
        status = report(invocation, &view, &leaks, &lost, most, error);
        lost_free(&lost);
        leaks_free(&leaks);
    }
    view_close(&view);
    profile_free(&profile);
    suppressions_free(&suppressions);
    return status;
}
