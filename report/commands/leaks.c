#include "report/analysis/growth/suppressions.h"
#include "report/analysis/rules/out_of_memory.h"
#include "report/commands/collect.h"
#include "report/commands/gate.h"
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
    return isfinite(most) ? gate_leaks(view, leaks, lost, ran_out, most, error) : STATUS_DONE;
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
