#include "report/commands/tables/table.h"
#include "report/output/file.h"

static const struct option_spec options[] = {
    {"format", 'f', "FORMAT",
     .help = "folded, pprof or speedscope; not needed if FILE ends in .folded, .pb.gz, .pprof or "
             ".speedscope.json",
     .choices = WORDS([OUTPUT_FOLDED] = "folded", [OUTPUT_PPROF] = "pprof",
                      [OUTPUT_SPEEDSCOPE] = "speedscope")},
    {"output", 'o', "FILE", .help = "write here, not to standard output"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "write folded stacks, pprof or speedscope for other tools",
    .usage = "INPUT... --format folded|pprof|speedscope [-o FILE]",
    .description = "Writes the profile in another tool's format. Folded stacks (for flamegraph.pl "
                   "and its kin) and speedscope hold the selected metric. pprof holds allocated "
                   "and live bytes and objects, with lines, tags and labels.",
    .examples =
        WORDS("heapprof export app.1234.heapprof --format folded --metric live > live.folded",
              "heapprof export app.1234.heapprof --format pprof -o heap.pb.gz",
              "heapprof export recordings/ --by rank -o heap.speedscope.json"),
    .options = options,
    .reads_inputs = true,
};
