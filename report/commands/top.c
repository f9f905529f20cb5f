#include "report/output/results/top.h"
#include "report/commands/next.h"

enum { USUAL_LIMIT = 20 };

static bool has_wrapper_among_hogs(const struct top *top)
{
    array_each(row, &top->table.rows) {
        if (is_hog(&top->table, row) && top_is_wrapper(top, row))
            return true;
    }
    return false;
}

static void offer_next(const struct invocation *invocation, const struct top *top)
{
    const struct view *view = top->view;
    if (view->paths.count == 0)
        return;
    const struct process *process = selected_process(view, 0);
    bool hides_live = invocation->selection.metric == METRIC_DEFAULT &&
                      view->metric == METRIC_ALLOC && !process->unitless && process->has & HAS_LIVE;
    bool may_grow = !hides_live && process->state != PROCESS_SNAPSHOT;
    const struct next_step steps[] = {
        {has_wrapper_among_hogs(top) ? "top" : NULL, "--blame", "who calls these wrappers"},
        {hides_live ? "top" : NULL, "--metric live", "what is still held"},
        {may_grow ? "leaks" : NULL, NULL, "what is growing"},
        {"report", "-o report.html", "the flame graph"},
    };
    offer_next_steps(invocation, steps, COUNT_OF(steps));
}

static void show(const struct invocation *invocation, const struct view *view, size_t limit)
{
    bool by_total = strcmp(option_value(invocation, "sort") ?: "", "total") == 0;
    struct top top = top_of(view, invocation->selection.by);
    if (option_value(invocation, "blame"))
        top_blame_callers(&top);
    if (by_total)
        top_sort_by_total(&top);
    if (option_value(invocation, "json")) {
        print_top_json(stdout, &top, limit);
    } else {
        print_top_text(stdout, &top, limit, by_total);
        offer_next(invocation, &top);
    }
    top_free(&top);
}

int top_main(const struct invocation *invocation, struct error *error)
{
    size_t limit = option_value(invocation, "json") ? 0 : USUAL_LIMIT;
    struct profile profile = {0};
    struct view view = {0};
    bool done = option_count(invocation, "limit", &limit, error) &&
                load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                open_ranked_view(invocation, &profile, &view, error);
    if (done)
        show(invocation, &view, limit);
    view_close(&view);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
