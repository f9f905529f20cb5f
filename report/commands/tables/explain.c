#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"diff", .help = "explain the change from OLD to NEW, instead of merging them"},
    {"from", 0, "WHEN", .help = "explain the change since this moment", .suggestions = moments},
    {"to", 0, "WHEN", .help = "and up to this one", .suggestions = moments},
    {"holders",
     .help = "read a running process's heap, and say who holds each leak. This pauses it as "
             "'heapprof holders' does",
     .excludes = WORDS("diff", "from", "to")},
    {"dump-dir", 0, "DIR", .help = "where a JVM writes its heap dump for that",
     .needs = WORDS("holders")},
    {"llm", .help = "also ask the language model that the environment names"},
    {"dry-run", .help = "print what --llm would send, and send nothing"},
    {"json", .help = "print JSON"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .summary = "say what is wrong, why, and what to change",
    .usage = "INPUT... [--holders] [--json] [--llm [--dry-run]]\n"
             "--diff OLD NEW [--json] [--llm [--dry-run]]\n"
             "INPUT --from WHEN --to WHEN [--json] [--llm [--dry-run]]",
    .description =
        "Gives each bottleneck with its cause, a fix and the evidence: leaks, hogs, churn, growth "
        "by realloc, a passing peak, fragmentation, garbage collection, unclosed streams, "
        "swapping, disk waits, and the odd one out among many processes. It works offline, by "
        "rules.\n\n"
        "--llm also sends a summary to an OpenAI-compatible server. Set HEAPPROF_LLM_URL, "
        "HEAPPROF_LLM_MODEL and, if the server wants one, HEAPPROF_LLM_KEY. Nothing leaves the "
        "machine without --llm.",
    .examples = WORDS("heapprof explain app.1234.heapprof", "heapprof explain recordings/ --json",
                      "heapprof explain 1234 --holders",
                      "heapprof explain --diff before.heapprof after.heapprof",
                      "heapprof explain app.1234.heapprof --llm --dry-run"),
    .options = options,
    .reads_inputs = true,
};
