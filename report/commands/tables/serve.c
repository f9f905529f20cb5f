#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"listen", 0, "HOST:PORT", .help = "where to listen; port 0 is any (default: 127.0.0.1:6060)"},
    {"allow-host", 0, "NAME", .help = "also answer requests that call the server this",
     .repeats = true},
    {"sites", 0, "N", .help = "how many top functions /metrics gives a process (default: 10)"},
    {"no-source", .help = "quote no source code in the report"},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .summary = "serve the report, pprof profiles and Prometheus metrics",
    .usage = "INPUT... [--listen HOST:PORT]",
    .description =
        "Follows its inputs, so running processes and new files in a folder show as they are now. "
        "A folder without recordings may hold other profilers' files. It serves the report at /, "
        "which keeps itself up to date, pprof profiles at /debug/pprof/heap and "
        "/debug/pprof/allocs, and Prometheus metrics at /metrics. There is no password, so by "
        "default only this machine can connect.",
    .examples =
        WORDS("heapprof serve 1234",
              "heapprof serve recordings/ --listen 0.0.0.0:6060 --allow-host shop.example.com"),
    .options = options,
    .reads_inputs = true,
};
