#include "report/output/results/top.h"
#include "report/base/suggest.h"
#include "report/commands/next.h"

enum { USUAL_LIMIT = 20 };

enum order { ORDER_SELF, ORDER_TOTAL };

struct settings {
    bool json;
    size_t limit;
    size_t order;
};

static bool parse_settings(const struct invocation *invocation, struct settings *settings,
                           struct error *error)
{
    static const char *const orders[] = {[ORDER_SELF] = "self", [ORDER_TOTAL] = "total"};
    const char *order = option_value(invocation, "sort");
    bool json = option_value(invocation, "json");
    *settings = (struct settings){.json = json, .limit = json ? 0 : USUAL_LIMIT};
    return option_count(invocation, "limit", &settings->limit, error) &&
           (!order ||
            choose_word("--sort", order, orders, COUNT_OF(orders), &settings->order, error));
}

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
    const struct process *process = view_process(view, view->processes.items[0]);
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

static void show(const struct invocation *invocation, const struct view *view,
                 const struct settings *settings)
{
    struct top top = top_of(view, invocation->selection.by);
    if (option_value(invocation, "blame"))
        top_blame_callers(&top);
    if (settings->order == ORDER_TOTAL)
        top_sort_by_total(&top);
    if (settings->json) {
        print_top_json(stdout, &top, settings->limit);
    } else {
        print_top_text(stdout, &top, settings->limit, settings->order == ORDER_TOTAL);
        offer_next(invocation, &top);
    }
    top_free(&top);
}

static int run_top(const struct invocation *invocation, struct error *error)
{
    struct settings settings;
    struct profile profile = {0};
    struct view view = {0};
    bool done = parse_settings(invocation, &settings, error) &&
                load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                open_selected_view(invocation, &profile, &view, error);
    if (done)
        show(invocation, &view, &settings);
    view_close(&view);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command top_command = {
    .name = "top",
    .summary = "list the functions that allocate or hold the most",
    .usage = "INPUT... [--json]",
    .description =
        "Lists functions by the memory that they allocated (the default) or still hold (--metric "
        "live). 'self' is what a function asked for itself, and 'total' adds what it called. The "
        "true figure is within the error about 95% of the time.\n\n"
        "An INPUT is a recording, a folder of them, the id of a process that is being recorded, or "
        "another profiler's file. Several inputs are merged.",
    .examples = (const char *const[]){"heapprof top app.1234.heapprof",
                                      "heapprof top app.1234.heapprof --metric live --at 90s",
                                      "heapprof top recordings/ --metric peak --by host",
                                      "heapprof top 1234 --focus '^parse_' --json", NULL},
    .options =
        (const struct option_spec[]){
            {"limit", 'n', "COUNT",
             "list this many functions; 0 is all (default: 20, or all in JSON)"},
            {"sort", 0, "COLUMN", "self (the default), or total, which lists callers too"},
            {"blame", 0, NULL,
             "charge wrappers (xmalloc, std::vector, Vec) to the code that calls them"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .reads_inputs = true,
    .run = run_top,
};
