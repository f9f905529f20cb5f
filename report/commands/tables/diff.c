#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"from", 0, "WHEN", .help = "the earlier moment (default: the start; in OLD, its teardown)",
     .suggestions = moments},
    {"to", 0, "WHEN", .help = "the later moment (default: the teardown)", .suggestions = moments},
    {"output", 'o', "FILE", .help = "also draw a differential flame graph, as .html or .svg"},
    {"no-source", .help = "quote no lines of source code in the page", .needs = WORDS("output")},
    {"fail-above", 0, "SIZE", .help = "exit with 1 if the significant growth adds up to more"},
    {"limit", 'n', "COUNT", .help = "list this many that grew, and that shrank; 0 is all"},
    {"json", .help = "print JSON"},
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two runs, two snapshots or two moments",
    .usage = "OLD NEW [--json] [-o FILE] [--fail-above SIZE]\n"
             "INPUT --from WHEN --to WHEN [--json] [-o FILE] [--fail-above SIZE]",
    .description = "Lists the owners, which are the innermost functions of your own, whose live "
                   "memory (or another --metric) changed by more than the "
                   "sampling error. Functions are matched by name and file, so OLD and NEW may be "
                   "different builds. "
                   "A finished program is compared as it was before it cleaned up. "
                   "`heapprof explain --diff OLD NEW` puts the changes into words.",
    .examples = WORDS("heapprof diff before.heapprof after.heapprof",
                      "heapprof diff app.1234.heapprof --from 25% --to end -o growth.html",
                      "heapprof diff main/ branch/ --metric peak --fail-above 20M"),
    .options = options,
    .reads_inputs = true,
};
