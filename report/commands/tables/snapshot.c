#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "FILE", .help = "the file to write, or - for stdout"},
    {"metric", 0, "METRIC", .help = "peak: save the moment when the heap was largest",
     .choices = WORDS("peak")},
    {"all-frames", .help = "let --focus and --ignore match the inner frames of runtimes too",
     .needs = WORDS("focus", "ignore")},
    {0},
};

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "save one moment of a process, with its symbols, as a small file",
    .usage = "PID|INPUT -o FILE [--at WHEN]",
    .description =
        "Saves what had been allocated and what was live at one moment, by default the latest. "
        "Function names, files and lines are inside, so every command reads the snapshot on a "
        "machine that lacks the binaries. Only the recording is read: a running process is "
        "neither stopped nor signalled.",
    .examples = WORDS("heapprof snapshot 4312 -o before.snapshot",
                      "heapprof snapshot app.4312.heapprof --at peak -o peak.snapshot"),
    .options = options,
    .reads_inputs = true,
    .without = WORDS("by"),
};
