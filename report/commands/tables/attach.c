#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "DIR",
     .help = "the folder for recordings, created if missing (default: HEAPPROF_OUT, or this one)"},
    {"interval", 0, "SIZE",
     .help = "mean bytes between samples; 1 records every block (default: auto, at most 512K)"},
    {"for", 0, "DURATION",
     .help = "detach after this long, or on Ctrl-C, and say whether anything leaks; a Node.js or "
             "Java process that has grown first collects its garbage"},
    {0},
};

const struct command attach_command = {
    .name = "attach",
    .summary = "start recording a process that is already running",
    .usage = "PID [-o DIR] [--interval SIZE] [--for DURATION]",
    .description =
        "Pauses the process for some milliseconds, loads the profiler into it, and returns. What "
        "it allocates from then on is recorded, and so are the children that it forks, until it "
        "ends or 'heapprof detach' is run. For the memory that it already has, use 'heapprof "
        "holders'. It needs the right to trace the process, and an x86-64 machine.",
    .examples = WORDS("heapprof attach 1234 --for 10m", "heapprof attach 1234 -o profiles"),
    .options = options,
};
