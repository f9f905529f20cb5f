#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"suppress", 0, "FILE", .help = "leave out the stacks that match its leak:PATTERN lines",
     .repeats = true},
    {"fail-above", 0, "SIZE",
     .help = "exit with 1 if more was leaked or lost, and with 2 if that cannot be told"},
    {"collect", .help = "first have a running Node.js or Java process collect its garbage"},
    {"json", .help = "print JSON"},
    {"metric", 0, "METRIC", .help = "live, by which every leak is judged",
     .choices = WORDS("live")},
    {0},
};

const struct command leaks_command = {
    .name = "leaks",
    .summary = "find the memory that keeps growing",
    .usage = "INPUT... [--json] [--suppress FILE] [--fail-above SIZE]",
    .description =
        "Ranks the places whose memory grows through the run, in every heap and in mappings, with "
        "their rate and the time left until the memory limit. It also checks the process's "
        "resident memory, and reports growth that no place explains. A start-up load, a cache that "
        "is full, a sawtooth and heavy churn are not leaks. Memory that grows until the end is "
        "one, even if it is freed on the way out. Growth that the run cannot settle is listed as "
        "undecided.\n\n"
        "The process may be running, finished or killed, and must have run for at least a second. "
        "Three or more snapshots of one run do as well. After `heapprof run --lost` it also lists "
        "the blocks that were lost, however short the run.",
    .examples = WORDS("heapprof leaks app.1234.heapprof", "heapprof leaks 1234",
                      "heapprof leaks monday.snapshot tuesday.snapshot friday.snapshot",
                      "heapprof leaks recordings/ --suppress lsan.supp --fail-above 10M"),
    .options = options,
    .reads_inputs = true,
};
