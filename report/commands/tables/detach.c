#include "report/commands/tables/table.h"

static const struct option_spec options[] = {{0}};

const struct command detach_command = {
    .name = "detach",
    .summary = "end a recording that attach started",
    .usage = "PID",
    .description = "Ends the recordings of the process and of the children that it has forked "
                   "since, and gives them their own allocator calls back.",
    .examples = WORDS("heapprof detach 1234"),
    .options = options,
};
