#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "DIR",
     .help = "the folder for recordings, created if missing (default: HEAPPROF_OUT, or this one)"},
    {"interval", 0, "SIZE",
     .help = "mean bytes between samples; 1 records every block (default: auto, at most 512K)"},
    {"allocator", 0, "NAME", .help = "run on jemalloc, tcmalloc or mimalloc",
     .suggestions = WORDS("jemalloc", "tcmalloc", "mimalloc")},
    {"lost", .help = "look for lost blocks as each process exits, for `heapprof leaks` to list; "
                     "this records every block unless --interval is given"},
    {"unwinder", 0, "NAME",
     .help = "libunwind also follows the rare frames that builtin cannot (default: builtin)",
     .choices = WORDS("builtin", "libunwind")},
    {0},
};

const struct command run_command = {
    .name = "run",
    .summary = "profile a program and its descendants",
    .usage = "[-o DIR] [--interval SIZE] [--allocator NAME] [--] PROGRAM [ARG...]",
    .description =
        "Runs a program with the profiler preloaded, then lists on stderr the functions that "
        "allocated most. The program keeps its input and output. Signals are passed on to it, and "
        "its exit status or fatal signal becomes this command's; the status is 2 if it could not "
        "be started.",
    .examples = WORDS("heapprof run ./server --port 8080",
                      "heapprof run -o profiles --interval 64K node app.js",
                      "heapprof run --lost -o out -- make check",
                      "heapprof run --allocator jemalloc -- python3 job.py"),
    .options = options,
    .wraps_program = true,
    .names_server = true,
};
