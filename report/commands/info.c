#include "report/commands/next.h"
#include "report/output/json.h"
#include "report/output/results/overview.h"

#include <unistd.h>

enum { MOST_IN_DETAIL = 4, MOST_LINES_ON_TERMINAL = 40 };

static void print_overview_text(const struct invocation *invocation,
                                const struct overview *overview)
{
    bool all = option_value(invocation, "all");
    if (all || overview->processes.count <= MOST_IN_DETAIL) {
        array_each(entry, &overview->processes) {
            if (entry > overview->processes.items)
                putchar('\n');
            print_process_details(stdout, entry);
        }
        return;
    }
    print_process_table(stdout, overview,
                        isatty(STDOUT_FILENO) ? MOST_LINES_ON_TERMINAL : SIZE_MAX);
    if (isatty(STDOUT_FILENO))
        fputs("\nFor one process in full, give its recording alone.\n", stderr);
}

int info_main(const struct invocation *invocation, struct error *error)
{
    struct profile profile = {0};
    struct overview overview = {0};
    struct invocation loading = *invocation;
    loading.symbols.skip_names = !invocation->selection.focus && !invocation->selection.ignore;
    bool done =
        load_profile(&loading, invocation->operands, invocation->operand_count, &profile, error) &&
        overview_of(&profile, &invocation->selection, &overview, error);
    const struct selection *selection = &invocation->selection;
    if (done && (selection->heaps || selection->focus || selection->ignore || selection->thread)) {
        struct view view; /* only for its warnings */
        done = open_selected_view(invocation, &profile, &view, error);
        view_close(&view);
    }
    if (done && option_value(invocation, "json"))
        json_print(stdout, overview_json(&overview));
    else if (done)
        print_overview_text(invocation, &overview);
    if (done)
        offer_next_steps(invocation, &(struct next_step){"top", NULL, "which code allocated it"},
                         1);
    array_free(&overview.processes);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
