#include "report/commands/tables/table.h"

const char *const moments[] = {"start", "peak", "teardown", "end", NULL};

const struct option_spec selector_options[] = {
    {"metric", 0, "METRIC",
     .help = "alloc (all bytes ever allocated), live (not yet freed), peak (live when the heap was "
             "largest), resident (live, and written), alloc-count, live-count, or temporary "
             "(blocks freed before their thread allocated again)",
     .choices =
         WORDS("alloc", "live", "peak", "alloc-count", "live-count", "resident", "temporary")},
    {"heap", 0, "HEAP",
     .help = "malloc, mmap, js, java, python or pool, or several with commas (default: all but "
             "mmap; with --metric resident, malloc, python and mmap)",
     .suggestions = WORDS("malloc", "mmap", "js", "java", "python", "pool"), .repeats = true},
    {"at", 0, "WHEN",
     .help = "the moment to look at: 90s, -10m (before the end), 50%, an ISO time, start, end, "
             "peak, teardown "
             "(before a finished program cleaned up), or a mark's name (default: the end; for "
             "findings, gates and the page, the teardown)",
     .suggestions = moments},
    {"focus", 0, "REGEX", .help = "keep only stacks with a function that matches", .repeats = true},
    {"ignore", 0, "REGEX", .help = "leave out stacks with a function that matches",
     .repeats = true},
    {"thread", 0, "REGEX", .help = "keep only threads whose name matches", .repeats = true},
    {"tag", 0, "KEY=VALUE", .help = "keep only processes with this tag or stacks with this label",
     .repeats = true},
    {"by", 0, "KEY",
     .help = "split by a tag or label, or by thread, heap, type, pid, program or state; top, SVG "
             "and stack exports also take size and lifetime"},
    {"own", 0, "REGEX",
     .help = "take the functions, source files or modules that match for your own code",
     .repeats = true},
    {"not-own", 0, "REGEX", .help = "take them for a package's, and name their callers",
     .repeats = true},
    {"all-frames", .help = "show the inner frames of Node.js, the JVM and Python too"},
    {"debug-dir", 0, "DIR", .help = "look here for binaries and debug files", .repeats = true},
    {"sysroot", 0, "DIR", .help = "the root of the container or machine that made the recording"},
    {0},
};

const struct option_spec server_options[] = {
    {"pyroscope", 0, "URL", .help = "send profiles to Pyroscope or Grafana Cloud"},
    {"influx", 0, "URL", .help = "send totals, top sites and vital signs to InfluxDB"},
    {"statsd", 0, "HOST:PORT", .help = "send the same to StatsD, as gauges"},
    {"service", 0, "NAME",
     .help = "what the server calls this service (default: the program's name)",
     .needs = WORDS("pyroscope", "influx", "statsd")},
    {"add-tag", 0, "KEY=VALUE", .help = "send this tag besides the recording's own",
     .repeats = true, .needs = WORDS("pyroscope", "influx", "statsd")},
    {"every", 0, "DURATION", .help = "how often to send while following (default: 10s)",
     .needs = WORDS("pyroscope", "influx", "statsd")},
    {"auth-user", 0, "NAME", .help = "the user for Basic authentication",
     .needs = WORDS("pyroscope", "influx")},
    {"password-file", 0, "FILE",
     .help = "holds that user's password (default: $" PUSH_PASSWORD_VARIABLE ")",
     .needs = WORDS("pyroscope", "influx")},
    {"token-file", 0, "FILE", .help = "holds an access token (default: $" PUSH_TOKEN_VARIABLE ")",
     .needs = WORDS("pyroscope", "influx")},
    {"tenant", 0, "ID", .help = "Pyroscope: the tenant", .needs = WORDS("pyroscope")},
    {"database", 0, "NAME", .help = "InfluxDB 1.x: the database (default: heapprof)",
     .needs = WORDS("influx")},
    {"org", 0, "NAME", .help = "InfluxDB 2.x: the organization", .needs = WORDS("influx")},
    {"bucket", 0, "NAME", .help = "InfluxDB 2.x: the bucket", .needs = WORDS("influx")},
    {"prefix", 0, "NAME",
     .help = "InfluxDB and StatsD: what all names start with (default: heapprof)",
     .needs = WORDS("influx", "statsd")},
    {"sites", 0, "N", .help = "InfluxDB and StatsD: how many top functions to send (default: 10)",
     .needs = WORDS("influx", "statsd")},
    {"state", 0, "DIR",
     .help = "where to note what was sent (default: .heapprof-push beside a recording)",
     .needs = WORDS("pyroscope", "influx")},
    {0},
};
