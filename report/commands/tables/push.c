#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"follow", 'f', .help = "keep sending: until the processes end, or for a folder until stopped",
     .excludes = WORDS("again", "at")},
    {"retries", 0, "N",
     .help = "how often to repeat a request that the server cannot take now "
             "(default: 4)",
     .needs = WORDS("pyroscope", "influx")},
    {"again", .help = "send everything from the start, even what was sent before",
     .needs = WORDS("pyroscope", "influx")},
    {"metric", 0, "METRIC", .help = "peak: stop at the moment when the heap was largest",
     .choices = WORDS("peak")},
    {"by", 0, "KEY", .help = "Pyroscope: put this tag's or label's value at the root of each stack",
     .needs = WORDS("pyroscope")},
    {0},
};

const struct command push_command = {
    .name = "push",
    .summary = "send recordings to Pyroscope, InfluxDB or StatsD",
    .usage = "INPUT... [--follow] --pyroscope URL | --influx URL | --statsd HOST:PORT",
    .description =
        "Sends each process to a server, with its tags. What was sent is noted, so a later push "
        "goes on from there: after an outage or a restart nothing is lost. "
        "A password or token comes from the environment or a file, never from the command "
        "line.",
    .examples =
        WORDS("heapprof push recordings/ --follow --pyroscope http://localhost:4040 --service shop",
              "heapprof push app.1234.heapprof --influx http://localhost:8086 --database metrics",
              "heapprof push . --influx http://db:8086 --org acme --bucket heap --token-file token",
              "heapprof push 1234 --follow --statsd localhost:8125 --prefix prod.heap"),
    .options = options,
    .reads_inputs = true,
    .names_server = true,
};
