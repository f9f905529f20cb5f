#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "FILE", .help = "the file to write, or - for standard output"},
    {"format", 'f', "FORMAT", .help = "html or svg, if the file's name does not say",
     .choices = WORDS("html", "svg")},
    {"no-source", .help = "quote no lines of source code in the page"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "draw an interactive page, or a flame graph as a picture",
    .usage = "INPUT... -o FILE.html\nINPUT... -o FILE.svg",
    .description =
        "Writes one file that needs no network. The HTML page has the findings, a timeline, a "
        "flame graph to zoom and search, and a table; the selectors choose the view that it opens "
        "on. The SVG is a picture of one flame graph, with its hogs coloured and listed.",
    .examples = WORDS("heapprof report app.1234.heapprof -o app.html",
                      "heapprof report app.1234.heapprof --metric peak -o peak.svg",
                      "heapprof report recordings/ --by host -o fleet.html"),
    .options = options,
    .reads_inputs = true,
};
