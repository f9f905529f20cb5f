#include "report/commands/tables/table.h"

static const struct option_spec options[] = {
    {"output", 'o', "FILE",
     .help = "write a page (.html), a picture (.svg) or a snapshot (any other name), whose stacks "
             "are the paths of holders"},
    {"no-source", .help = "quote no lines of source code in the page", .needs = WORDS("output")},
    {"limit", 'n', "COUNT",
     .help = "show this many holders; 0 is all (default: 15, and all in JSON)"},
    {"json", .help = "print JSON"},
    {"native", .help = "read malloc's heap, even in a process that has a collected one"},
    {"dump-dir", 0, "DIR",
     .help = "where a JVM writes its heap dump, as it sees the path (default: the first of /tmp, "
             "/var/tmp and its working folder that is a disk with room)"},
    {"own", 0, "REGEX",
     .help = "take the functions, source files or modules that match for your own code",
     .repeats = true},
    {"not-own", 0, "REGEX", .help = "take them for a package's, and name their callers",
     .repeats = true},
    {"debug-dir", 0, "DIR", .help = "look here for binaries and debug files", .repeats = true},
    {"sysroot", 0, "DIR", .help = "the root of the container or machine that the core is from"},
    {0},
};

const struct command holders_command = {
    .name = "holders",
    .summary = "find the variables that keep memory, and the memory that is lost",
    .usage = "PID|CORE|FILE [--json] [-o FILE]",
    .description =
        "Follows the pointers in a process or a core file, and says which variable keeps how much "
        "of the heap, what is lost, and which blocks pin mostly empty pages. The process needs no "
        "preparation. If it is being recorded, the allocating functions are shown too.\n\n"
        "For Node.js it reads the JavaScript heap, from outside. It also reads a .heapsnapshot "
        "file.\n\n"
        "For a JVM it reads the Java heap. The JVM collects its garbage and writes a heap dump, "
        "which takes seconds for each GiB; the cost is printed first, and no dump is left. It also "
        "reads a .hprof file, gzipped or not.\n\n"
        "Any other process is paused once, while its memory is read. This takes the same "
        "permission as a debugger. None of the program's data is shown or saved.",
    .examples = WORDS("heapprof holders 4312", "heapprof holders core.4312 -o holders.html",
                      "heapprof holders 4312 -o monday.snapshot"),
    .options = options,
};
