#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"json", .help = "print JSON"},
    {"all", .help = "describe every process in full, however many there are"},
    {"metric", 0, "METRIC", .help = "peak: describe the moment when the heap was largest",
     .choices = WORDS("peak")},
    {"all-frames", .help = "let --focus and --ignore match the inner frames of runtimes too",
     .needs = WORDS("focus", "ignore")},
    {0},
};

const struct command info_command = {
    .name = "info",
    .summary = "describe a process: its state, its totals, and what its RSS is made of",
    .usage = "INPUT... [--json]",
    .description =
        "Says what was recorded, whether the process still runs or how it ended, and how much each "
        "heap allocated and holds. It splits resident memory into the live heap, free memory that "
        "the allocator keeps, other mappings, stacks, files and the rest. More than four processes "
        "get a line each.",
    .examples = WORDS("heapprof info app.4312.heapprof", "heapprof info 4312",
                      "heapprof info profiles/ --json"),
    .options = options,
    .reads_inputs = true,
    .without = WORDS("by"),
};
