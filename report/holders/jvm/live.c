#include "report/holders/jvm/live.h"

#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/jvm/cleaner.h"
#include "report/input/proc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DUMP_NAME "heap.hprof"
#define GIB 1073741824.0

/* A dump spends 25 bytes on a header and 8 on a reference. The rest is names and classes. */
#define DUMP_PER_HEAP_BYTE 2.0
#define DUMP_BASE (16 * 1048576.0)

/* For a heap of small objects on a slow machine. Large arrays take a tenth of it. */
#define PAUSE_PER_GIB 15.0
#define PAUSE_BASE 0.3

enum { PATIENCE_SECONDS = 120, PATIENCE_FACTOR = 20, POLL_MS = 10 };

static char *ask(const struct attachment *jvm, const char *command, const char *argument,
                 double patience, struct error *error)
{
    return take_answer(jvm, send_command(jvm, command, argument, "", error), patience, error);
}

/* "used 1234K" for each generation, or Shenandoah's "12M used". Metaspace follows them. */
static double used_in(char *heap_info)
{
    double total = 0;
    for (char *line; (line = take_line(&heap_info)) && !starts_with(line, "Metaspace");) {
        char *word = strstr(line, "used"), number[32];
        if (!word)
            continue;
        char *before = word - (word > line);
        while (before > line && before[-1] != ' ')
            before--;
        double bytes;
        if ((sscanf(word, "used %31[0-9KMGB]", number) == 1 ||
             (sscanf(before, "%31s", number) == 1 && isdigit((unsigned char)*number))) &&
            parse_size(number, &bytes))
            total += bytes;
    }
    return total;
}

static bool measure_heap(const struct attachment *jvm, double *bytes, struct error *error)
{
    char *answer = ask(jvm, "jcmd", "GC.heap_info", PATIENCE_SECONDS, error);
    if (!answer)
        return false;
    *bytes = used_in(answer) ?: 1024.0 * (double)proc_status_number(jvm->pid, "VmRSS");
    free(answer);
    return true;
}

/* Since JDK 22 a dump is written in parts, which are then copied into one. */
static bool count_copies(const struct attachment *jvm, int *copies, struct error *error)
{
    char *answer = ask(jvm, "jcmd", "VM.version", PATIENCE_SECONDS, error);
    if (!answer)
        return false;
    const char *line = strstr(answer, "\nJDK ");
    *copies = line && strtol(line + strlen("\nJDK "), NULL, 10) < 22 ? 1 : 2;
    free(answer);
    return true;
}

/* Returns a descriptor, or -1. A folder in memory is used only if the user has named it. */
static int open_folder(const struct attachment *jvm, const char *path, bool was_named, double size,
                       struct error *error)
{
    int folder = proc_open_in_root(jvm->pid, path, O_PATH | O_DIRECTORY);
    struct statfs disk;
    if (folder < 0 || fstatfs(folder, &disk) != 0)
        error_set(error, "%s: %s", path, strerror(errno));
    else if (disk.f_flags & ST_RDONLY || faccessat(folder, ".", W_OK | X_OK, AT_EACCESS) != 0)
        error_set(error, "%s cannot be written to", path);
    else if (!was_named && (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC))
        error_set(error, "%s is in memory, where a dump could get the JVM killed", path);
    else if ((double)disk.f_bavail * (double)disk.f_bsize < size)
        error_set(error, "%s has only %s free", path,
                  format_bytes((double)disk.f_bavail * (double)disk.f_bsize).text);
    else
        return folder;
    if (folder >= 0)
        close(folder);
    return -1;
}

static int choose_folder(const struct attachment *jvm, const char *named, double size,
                         char path[PATH_MAX], struct error *error)
{
    char home[PATH_MAX] = "";
    if (readlink(proc_path(jvm->pid, "cwd").text, home, sizeof home - 1) < 0)
        strcpy(home, "/");
    char *full = !named || *named == '/' ? NULL : realpath(named, NULL);
    const char *usual[] = {"/tmp", "/var/tmp", home, NULL}, *only[] = {full ?: named, NULL};
    struct error first, later;
    int folder = -1;
    for (const char **paths = named ? only : usual, **at = paths; *at && folder < 0; at++) {
        snprintf(path, PATH_MAX, "%s", *at);
        folder = open_folder(jvm, *at, named, size, at == paths ? &first : &later);
    }
    free(full);
    if (folder < 0) {
        error_set(error, "process %ld: no place for a heap dump of up to %s: %s", jvm->pid,
                  format_bytes(size).text, first.message);
        error_hint(error, "Name a folder with --dump-dir, as the JVM sees it.");
    }
    return folder;
}

static void take_file(int folder, struct live_dump *dump)
{
    if (dump->file >= 0)
        return;
    dump->file = openat(folder, DUMP_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (dump->file >= 0)
        unlinkat(folder, DUMP_NAME, 0);
}

/* The library's references would keep garbage alive, so that is collected before they are made. */
static bool ask_for_samples(const struct attachment *jvm, double patience, struct error *error)
{
    char *collected = ask(jvm, "jcmd", "GC.run", patience, error);
    char *listed = collected ? ask(jvm, "jcmd", "JVMTI.data_dump", patience, error) : NULL;
    bool done = listed;
    free(collected);
    free(listed);
    return done;
}

static bool write_dump(const struct attachment *jvm, struct live_dump *dump, int folder,
                       const char *path, double patience, struct error *error)
{
    double start = monotonic_seconds();
    if (dump->wants_samples && !ask_for_samples(jvm, patience, error))
        return false;
    int socket = send_command(jvm, "dumpheap", path, dump->wants_samples ? "-all" : "-live", error);
    struct pollfd answered = {socket, POLLIN, 0};
    while (socket >= 0 && dump->file < 0 && monotonic_seconds() < start + patience &&
           poll(&answered, 1, POLL_MS) <= 0)
        take_file(folder, dump);
    char *answer = take_answer(jvm, socket, patience, error), *rest = answer;
    dump->pause = monotonic_seconds() - start;
    take_file(folder, dump);
    bool done = answer && strstr(answer, "Heap dump file created") && dump->file >= 0;
    if (answer && !done) {
        const char *last = "it did not say why";
        for (const char *line; (line = take_line(&rest));)
            last = *line ? line : last;
        error_set(error, "process %ld could not dump its heap: %s", jvm->pid, last);
        error_hint(error, "Name another folder with --dump-dir, as the JVM sees it.");
    }
    free(answer);
    return done;
}

/* A dump holds all the program's secrets, so only the JVM's user may enter its folder. */
static bool dump_into(const struct attachment *jvm, struct live_dump *dump, int parent,
                      const char *parent_path, double patience, struct error *error)
{
    char name[64];
    snprintf(name, sizeof name, "heapprof-dump-%d-%.0f", getpid(), 1e6 * wall_seconds());
    struct cleaner cleaner;
    if (!cleaner_start(&cleaner, parent, name, error))
        return false;
    int folder = mkdirat(parent, name, 0700) == 0
                     ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
    char *path = xasprintf("%s/%s/" DUMP_NAME, parent_path, name);
    bool done = folder >= 0 && (geteuid() == jvm->user || fchown(folder, jvm->user, -1) == 0)
                    ? write_dump(jvm, dump, folder, path, patience, error)
                    : fail(error, "cannot make a folder in %s: %s", parent_path, strerror(errno));
    free(path);
    if (folder >= 0)
        close(folder);
    cleaner_finish(&cleaner);
    return done;
}

bool dump_live_heap(const struct attachment *jvm, struct live_dump *dump, struct error *error)
{
    PROGRESS("Waiting for the heap dump");
    double used;
    int copies;
    dump->file = -1;
    if (!measure_heap(jvm, &used, error) || !count_copies(jvm, &copies, error))
        return false;
    double size = copies * (DUMP_BASE + DUMP_PER_HEAP_BYTE * used);
    double pause = PAUSE_BASE + PAUSE_PER_GIB * used / GIB;
    char path[PATH_MAX];
    int folder = choose_folder(jvm, dump->folder, size, path, error);
    if (folder < 0)
        return false;

    char *cost = xasprintf(
        "process %ld will collect its garbage and dump its heap, of %s. Expect a pause of up to "
        "%s, or more on a busy machine, and up to about %s of disk in %s until this command ends.",
        jvm->pid, format_bytes(used).text, format_duration(ceil(pause)).text,
        format_bytes(size).text, path);
    print_warning(cost, NULL);
    free(cost);
    bool done =
        dump_into(jvm, dump, folder, path, PATIENCE_SECONDS + PATIENCE_FACTOR * pause, error);
    close(folder);
    return done;
}
