#include "report/analysis/ranking/activity.h"
#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"delay", 'd', "DURATION",
     .help = "the time between refreshes (default: 1s; the least is 100ms)"},
    {"sort", 0, "COLUMN", .help = "size (default), growth, allocating or name",
     .choices = WORDS([BY_FIGURE] = "size", [BY_GROWTH] = "growth", [BY_ALLOCATION] = "allocating",
                      [BY_NAME] = "name")},
    {"ascii", .help = "draw with ASCII only, as in a locale without UTF-8"},
    {0},
};

const struct command live_command = {
    .name = "live",
    .summary = "watch a running process's heap, as top does",
    .usage = "PID\nINPUT...",
    .description =
        "Lists the functions that hold memory, with their growth, their rate of allocation and a "
        "trend line, and refreshes the list until you press q. It only reads the recording, so it "
        "does not disturb the process. The default metric is live. Without a terminal it prints "
        "the list once.",
    .examples = WORDS("heapprof live 1234", "heapprof live recordings/ --sort growth",
                      "heapprof live 1234 --heap js --delay 5s"),
    .options = options,
    .reads_inputs = true,
    .without = WORDS("by"),
};
