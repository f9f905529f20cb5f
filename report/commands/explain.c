#include "report/commands/comparison.h"
#include "report/commands/explain_holders.h"
#include "report/commands/next.h"
#include "report/output/caption.h"
#include "report/output/net/llm.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_json.h"
#include "report/output/results/analysis_text.h"

static void print_request(const struct view *view, const struct findings *findings)
{
    struct llm llm;
    struct error problem;
    if (!llm_from_environment(&llm, &problem))
        print_warning(problem.message, problem.hint);
    char *request = llm_request(&llm, view, findings);
    puts(request);
    free(request);
}

/* It may have no text. The findings stand without it, so a failed call is a warning. */
static struct llm_answer ask(const struct llm *llm, const struct view *view,
                             const struct findings *findings)
{
    char *request = llm_request(llm, view, findings);
    struct llm_answer answer = {0};
    struct error problem;
    fflush(stdout);
    if (!llm_ask(llm, request, &answer, &problem))
        print_warning(problem.message,
                      "The model was not heard. The findings do not depend on it.");
    free(request);
    return answer;
}

static void print_answer(struct llm_answer answer)
{
    putchar('\n');
    print_styled(stdout, STYLE_BOLD, "The model's answer, which heapprof has not checked:");
    putchar('\n');
    for (char *line; (line = strsep(&answer.text, "\n"));) {
        for (char *blank = line; (blank = strpbrk(blank, "\t\r"));)
            *blank = ' ';
        print_paragraph(stdout, "%s", line);
    }
    if (answer.is_cut_off) {
        print_styled(stdout, STYLE_WARNING, "[The server cut the answer off here.]");
        putchar('\n');
    }
}

/* Takes over `subject`, and frees the findings. */
static int show(const struct invocation *invocation, const struct view *view, char *subject,
                struct findings *findings, enum unit unit, struct error *error)
{
    struct llm llm;
    bool dry_run = option_value(invocation, "dry-run"), json = option_value(invocation, "json");
    bool wanted = option_value(invocation, "llm") && !dry_run;
    bool ready = wanted && llm_from_environment(&llm, error);
    if (dry_run)
        print_request(view, findings);
    else if (!json)
        print_findings(stdout, subject, findings, unit);

    struct llm_answer answer = ready ? ask(&llm, view, findings) : (struct llm_answer){0};
    if (json && !dry_run) {
        json_t *document = findings_json(findings);
        if (wanted) {
            json_object_set_new(document, "llm", json_text(answer.text));
            json_object_set_new(document, "llm_cut_off", json_boolean(answer.is_cut_off));
        }
        json_print(stdout, document);
    } else if (answer.text) {
        print_answer(answer);
    }
    free(answer.text);
    free(subject);
    findings_free(findings);
    return wanted && !ready ? STATUS_BAD_INPUT : STATUS_DONE;
}

static void offer_graph(const struct invocation *invocation, int status, const char *command,
                        const char *options)
{
    if (status == STATUS_DONE && !option_value(invocation, "dry-run"))
        offer_next_steps(invocation, &(struct next_step){command, options, "the flame graph"}, 1);
}

static int explain_comparison(const struct invocation *invocation, struct error *error)
{
    struct comparison comparison;
    int status = STATUS_BAD_INPUT;
    if (comparison_open(&comparison, invocation, error)) {
        const struct diff *diff = &comparison.diff;
        struct findings findings;
        explain_diff(diff, &findings);
        status = show(invocation, diff->newer, diff_subject(diff), &findings,
                      view_unit(diff->newer), error);
        offer_graph(invocation, status, "diff", "-o diff.html");
    }
    comparison_close(&comparison);
    return status;
}

int explain_main(const struct invocation *invocation, struct error *error)
{
    if (option_value(invocation, "diff") || option_value(invocation, "from") ||
        option_value(invocation, "to"))
        return explain_comparison(invocation, error);
    enum metric metric = invocation->selection.metric;
    if ((metric_is_cumulative(metric) || metric_is_count(metric)) &&
        !option_value(invocation, "llm") && !option_value(invocation, "dry-run"))
        return usage_error(invocation, error, "--metric %s needs --diff, --from, --to or --llm",
                           metric_name(metric));

    struct profile profile = {0};
    struct view view = {0};
    int status = STATUS_BAD_INPUT;
    if (load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                     error) &&
        open_history(invocation, &profile, &view, error)) {
        struct leaks leaks;
        struct findings findings;
        leaks_find(&view, NULL, &leaks);
        explain_view(&view, &leaks, &findings);
        if (option_value(invocation, "holders"))
            add_holders_to_findings(invocation, &leaks, &findings);
        status = show(invocation, &view, view_subject(&view), &findings,
                      view_is_unitless(&view) ? UNIT_COUNT : UNIT_BYTES, error);
        leaks_free(&leaks);
        offer_graph(invocation, status, "report", "-o report.html");
    }
    view_close(&view);
    profile_free(&profile);
    return status;
}
