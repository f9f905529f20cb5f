/* Files that people may take for profiles. */
#include "report/input/formats/format.h"

#include <fnmatch.h>
#include <sys/param.h>

enum { HEAD_SIZE = 1024 };

#define RECORD_INSTEAD "Record the program instead: heapprof run -- PROGRAM"
#define CONVERT_HEAPTRACK "heaptrack_print FILE --flamegraph-cost-type peak -F FILE.folded"
#define SEE_HOLDERS "It holds objects, not stacks. To see who keeps them: heapprof holders FILE"
#define DECOMPRESS "Decompress it first. Only gzip is read directly."

/* A pattern is a shell's, and is matched against the head of the file with '~' for each zero. */
static const struct {
    const char *pattern, *what, *hint;
} KINDS[] = {
    {"v [0-9][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*\n[xXI] *", "a heaptrack recording",
     "Convert it: " CONVERT_HEAPTRACK},
    {"desc: *\ncmd: *\ntime_unit: *", "a Valgrind massif file", RECORD_INSTEAD},
    {"{\"dhatFileVersion\"*", "a Valgrind DHAT file", RECORD_INSTEAD},
    {"PERFILE2*", "a perf.data file",
     "Fold it first: perf script -i FILE | stackcollapse-perf.pl > perf.folded"},
    {"{*\"snapshot\":*\"meta\":*", "a V8 heap snapshot (.heapsnapshot)", SEE_HOLDERS},
    {"{*\"hitCount\":*", "a V8 CPU profile (.cpuprofile)",
     "`node --heap-prof` writes a .heapprofile, which can be read."},
    {"{*\"nodes\":*\"callFrame\":*", "a V8 CPU profile (.cpuprofile)",
     "`node --heap-prof` writes a .heapprofile, which can be read."},
    {"JAVA PROFILE *", "a Java heap dump (hprof)", SEE_HOLDERS},
    {"FLR~*", "a Java Flight Recorder file", "Convert it to folded stacks or pprof first."},
    {"memray~*", "a memray capture", RECORD_INSTEAD},
    {"~~~~~~~~\x03~~~~~~~*", "a gperftools CPU profile",
     "Convert it: pprof -proto PROGRAM FILE > FILE.pb.gz"},
    {"[a-z]* profile: total [0-9]*", "a Go profile in text form that is not of the heap",
     "Fetch it without debug=1."},
    {"--- contention*", "a profile of lock contention in text form", "Convert it: pprof -proto"},
    {"\x7f"
     "ELF*",
     "a program, library or core file",
     "To record a program: heapprof run -- PROGRAM\nTo read a core: heapprof holders FILE"},
    {"<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] *", "a web page", "Name the profile that it was made from."},
    {"<?xml *", "an SVG or XML file", "Name the profile that it was made from."},
    {"\x28\xb5\x2f\xfd*", "a heaptrack recording or another zstd file",
     "If it is heaptrack's: " CONVERT_HEAPTRACK "; else decompress it."},
    {"\xfd"
     "7zXZ~*",
     "an xz file", DECOMPRESS},
    {"BZh[1-9]1AY&SY*", "a bzip2 file", DECOMPRESS},
    {FORMAT_MAGIC "*", "a recording inside gzip", "Decompress it first: gunzip FILE"},
    {"PK\x03\x04*", "a zip archive", DECOMPRESS},
};

/* A signature may be no valid text, which fnmatch is not made for. */
static bool matches(const char *pattern, const char *head)
{
    size_t literal = strcspn(pattern, "*?[");
    return strncmp(pattern, head, literal) == 0 &&
           fnmatch(pattern + literal, head + literal, 0) == 0;
}

bool explain_foreign(const struct contents *contents, const char *path, struct error *error)
{
    char head[HEAD_SIZE + 1] = "";
    for (size_t i = 0; i < MIN(contents->size, HEAD_SIZE); i++)
        head[i] = contents->bytes[i] ? contents->bytes[i] : '~';
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (matches(KINDS[i].pattern, head)) {
            error_set(error, "%s: this is %s, which heapprof does not read as a profile", path,
                      KINDS[i].what);
            error_hint(error, "%s", KINDS[i].hint);
            return true;
        }
    }
    return false;
}
