#include "report/holders/jvm/jvm.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/jvm/groups.h"
#include "report/holders/jvm/live.h"
#include "report/holders/jvm/samples.h"
#include "report/input/memory_map.h"
#include "report/input/proc.h"
#include "report/input/running.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The JVM's own unlisted roots hold about a MiB. */
enum { GARBAGE_WORTH_TELLING = 4 << 20 };

bool is_hprof(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    char start[sizeof HPROF_MAGIC] = "";
    gzFile file = gzopen(path, "re");
    if (file) {
        gzread(file, start, sizeof start - 1);
        gzclose(file);
    }
    /* An empty or damaged one is still reported as what it is. */
    return strcmp(start, HPROF_MAGIC) == 0 || ends_with(path, ".hprof") ||
           ends_with(path, ".hprof.gz");
}

bool runs_jvm(long pid)
{
    struct memory_map map;
    if (!memory_map_open(&map, living_thread(pid)))
        return false;
    bool is_found = false;
    for (struct region region; !is_found && memory_map_next(&map, &region);)
        is_found = region.is_code && ends_with(region.path, "/libjvm.so");
    memory_map_close(&map);
    return is_found;
}

bool has_jvm(const struct target *target)
{
    array_each(mapping, &target->mappings) {
        if (ends_with(mapping->path, "/libjvm.so"))
            return true;
    }
    return false;
}

static bool read_once(struct java_dump *dump, bool (*reader)(struct java_dump *, struct hprof *),
                      int file, const char *name, const char *task, struct error *error)
{
    PROGRESS(task);
    struct hprof in;
    bool done = hprof_open(&in, file, name, error) && reader(dump, &in);
    hprof_close(&in);
    return done;
}

static void add_notes(struct holders *holders, const struct groups *groups)
{
    if (groups->native > 0)
        holders_note(holders, "The total includes %s of native memory, which direct buffers own.",
                     format_bytes((double)groups->native).text);
    if (groups->garbage >= GARBAGE_WORTH_TELLING)
        holders_note(holders,
                     "Another %s is not counted. It is garbage that has not been collected yet, "
                     "or is held by the JVM in ways that a dump does not show.",
                     format_bytes((double)groups->garbage).text);
}

/* `recorded_pid` is 0 unless the library was asked for its samples. */
static bool read_dump(struct holders *holders, int file, const char *name, long recorded_pid,
                      const struct native_options *options, struct error *error)
{
    struct java_dump dump = {.strings = &holders->strings};
    struct groups groups = {0};
    struct graph graph = {0};
    struct java_samples samples = {0};
    bool done = read_once(&dump, survey_dump, file, name, "Finding objects", error) &&
                read_once(&dump, read_objects, file, name, "Following references", error);
    if (done) {
        find_layout(&dump);
        samples_take(&samples, &dump);
        find_java_roots(&dump, holders);
        groups_find(&groups, &dump, &graph);
        samples_place(&samples, &dump, &groups);
        dump_free_objects(&dump);
        groups_add_edges(&groups, &graph);
        samples_name(&samples, holders, recorded_pid, options);
        describe_groups(holders, &dump, &groups, &graph, samples.nodes.items, samples.nodes.count);
        add_notes(holders, &groups);
        holders->heap = "Java";
        holders->is_collected = true;
    }
    samples_free(&samples);
    graph_free(&graph);
    groups_free(&groups);
    java_dump_free(&dump);
    return done;
}

bool find_hprof_holders(struct holders *holders, const char *path, struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    holders->program = strings_add(&holders->strings, file_name_of(path));
    bool done = read_dump(holders, file, path, 0, NULL, error);
    close(file);
    return done;
}

bool find_jvm_holders(struct holders *holders, long pid, const char *dump_folder,
                      const struct native_options *options, struct error *error)
{
    /* The id of any of its threads leads to it. */
    pid = proc_status_number(pid, "Tgid") ?: pid;
    char *recording = recording_of_process(pid, &(struct error){0});
    struct live_dump dump = {.folder = dump_folder, .wants_samples = recording, .file = -1};
    free(recording);
    struct contents program = proc_read(pid, "comm");
    char *text = program.bytes;
    holders->program = strings_add(&holders->strings, text ? take_line(&text) : NULL);
    holders->pid = pid;
    free(program.bytes);

    struct attachment jvm;
    char *name = xasprintf("the heap dump of process %ld", pid);
    bool done = attach_to_jvm(&jvm, pid, &options->symbols, error) &&
                dump_live_heap(&jvm, &dump, error) &&
                read_dump(holders, dump.file, name, dump.wants_samples ? pid : 0, options, error);
    holders->pause = dump.pause;
    free(name);
    if (dump.file >= 0)
        close(dump.file);
    detach_from_jvm(&jvm);
    return done;
}
