#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"limit", 'n', "COUNT",
     .help = "list this many functions; 0 is all (default: 20, or all in JSON)"},
    {"sort", 0, "COLUMN", .help = "self (the default), or total, which lists callers too",
     .choices = WORDS("self", "total")},
    {"blame", .help = "charge wrappers (xmalloc, std::vector, Vec) to the code that calls them"},
    {"json", .help = "print JSON"},
    {0},
};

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
    .examples = WORDS("heapprof top app.1234.heapprof",
                      "heapprof top app.1234.heapprof --metric live --at 90s",
                      "heapprof top recordings/ --metric peak --by host",
                      "heapprof top app.1234.heapprof --by size --focus '^parse_'",
                      "heapprof top 1234 --focus '^parse_' --json"),
    .options = options,
    .reads_inputs = true,
};
