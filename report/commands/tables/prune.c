#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"older-than", 0, "DURATION", .help = "delete those last written longer ago, such as 30d"},
    {"keep", 0, "SIZE", .help = "delete the oldest until the recordings add up to no more"},
    {"dry-run", .help = "say what would be deleted, and delete nothing"},
    {"json", .help = "print JSON"},
    {0},
};

const struct command prune_command = {
    .name = "prune",
    .summary = "delete a folder's old recordings, by age or by total size",
    .usage = "FOLDER [--older-than DURATION] [--keep SIZE] [--dry-run] [--json]",
    .description =
        "Deletes finished recordings, oldest first, and lists them. It needs --older-than, --keep "
        "or both. The recording of a process that still lives counts towards --keep, and is never "
        "deleted. Snapshots, damaged recordings, other files, links and subfolders are left alone.",
    .examples = WORDS("heapprof prune /var/lib/heapprof --older-than 30d --keep 2G",
                      "heapprof prune profiles --keep 500M --dry-run"),
    .options = options,
};
