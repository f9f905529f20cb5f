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

static int run_info(const struct invocation *invocation, struct error *error)
{
    struct profile profile = {0};
    struct overview overview = {0};
    struct invocation loading = *invocation;
    loading.symbols.skip_names = !invocation->selection.focus && !invocation->selection.ignore;
    bool done =
        load_profile(&loading, invocation->operands, invocation->operand_count, &profile, error) &&
        overview_of(&profile, &invocation->selection, &overview, error);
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

const struct command info_command = {
    .name = "info",
    .summary = "describe a process: its state, its totals, and what its RSS is made of",
    .usage = "INPUT... [--json]",
    .description =
        "Says what was recorded, whether the process still runs or how it ended, and how much each "
        "heap allocated and holds. It splits resident memory into the live heap, free memory that "
        "the allocator keeps, other mappings, stacks, files and the rest. More than four processes "
        "get a line each.",
    .examples = (const char *const[]){"heapprof info app.4312.heapprof", "heapprof info 4312",
                                      "heapprof info profiles/ --json", NULL},
    .options =
        (const struct option_spec[]){
            {"json", 0, NULL, "print JSON"},
            {"all", 0, NULL, "describe every process in full, however many there are"},
            {0},
        },
    .reads_inputs = true,
    .run = run_info,
};
