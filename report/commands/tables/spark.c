#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "DIR",
     .help = "the folder for recordings, on every node (default: a new one in this folder)"},
    {"library", 0, "PATH", .help = "where the nodes have " GATE_NAME " or libheapprof.so"},
    {"dry-run", .help = "print the command line, and run nothing"},
    {0},
};

const struct command spark_command = {
    .name = "spark",
    .summary = "profile a Spark job: its driver, executors and Python workers",
    .usage = "[-o DIR] [--library PATH] [--dry-run] spark-submit [ARG...]",
    .description =
        "Runs the spark-submit command line with the settings that preload the profiler on every "
        "node, and keeps the job's own files and settings. On YARN the library travels with the "
        "job; elsewhere the nodes need it at the same path, or at --library. A node that lacks it "
        "runs unprofiled, and at the end you are told what was recorded. The exit status is the "
        "job's. HEAPPROF_INTERVAL, HEAPPROF_MAX_SIZE and HEAPPROF_TAGS reach the nodes too.",
    .examples =
        WORDS("heapprof spark spark-submit job.py",
              "heapprof spark -o /shared/profiles spark-submit --master yarn --class Main job.jar"),
    .options = options,
    .wraps_program = true,
};
