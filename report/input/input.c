#include "report/input/input.h"

#include "report/base/file.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/input/import.h"
#include "report/input/recording.h"
#include "report/profile/coarsen.h"
#include "report/profile/lifetime.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAGIC_SIZE = sizeof FORMAT_MAGIC - 1,
    PIPE_LIMIT = 512 << 20,
    MERGED_BUDGET = 256 << 20, /* for the ticks and vitals of all inputs together */
};

/* A file that ends inside the magic is a recording that was cut. */
static bool has_magic(const void *head, size_t size)
{
    return size > 0 && memcmp(head, FORMAT_MAGIC, size < MAGIC_SIZE ? size : MAGIC_SIZE) == 0;
}

static bool read_pipe(struct profile *profile, const char *path, int file, struct error *error)
{
    struct contents contents;
    if (isatty(file))
        return fail(error, "%s: is a terminal, not a profile", path);
    if (!read_descriptor(file, path, PIPE_LIMIT, &contents, error))
        return false;
    struct source source = {
        .path = path, .file = -1, .bytes = contents.bytes, .size = contents.size};
    bool done = has_magic(contents.bytes, contents.size)
                    ? read_recording(profile, &source, error)
                    : import_bytes(profile, path, contents.bytes, contents.size, error);
    free(contents.bytes);
    return done;
}

static bool read_regular_file(struct profile *profile, const char *path, int file,
                              struct error *error)
{
    char head[MAGIC_SIZE];
    /* Asked first: a writer that has only just made its file has not yet given it a header. */
    bool is_being_written = ends_with(path, FORMAT_SUFFIX) && writer_is_alive(file);
    ssize_t size = pread(file, head, sizeof head, 0);
    if (size < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    if (is_being_written || has_magic(head, size))
        return read_recording(profile, &(struct source){.path = path, .file = file}, error);
    return import_file(profile, path, file, error);
}

bool read_input_file(struct profile *profile, const char *path, struct error *error)
{
    PROGRESS("Reading");
    if (strcmp(path, "-") == 0)
        return read_pipe(profile, "standard input", STDIN_FILENO, error);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0 && errno == EACCES)
        return fail_with_hint(error, "A recording can be read only by the user who made it.",
                              "%s: %s", path, strerror(errno));
    if (file < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    struct stat status;
    bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    bool done = (is_regular ? read_regular_file : read_pipe)(profile, path, file, error);
    close(file);
    return done;
}

/* Whether `other`, which is of the same process, holds all that `process` does. */
static bool is_covered_by(const struct process *process, const struct process *other)
{
    if (other->state != PROCESS_SNAPSHOT)
        return process->state == PROCESS_SNAPSHOT || other->state == PROCESS_RUNNING ||
               (process->state != PROCESS_RUNNING && other->duration >= process->duration);
    return process->state == PROCESS_SNAPSHOT && process->duration > 0 &&
           other->duration == process->duration;
}

uint32_t *find_duplicates(struct profile *profile, const struct process *processes, size_t count)
{
    uint32_t *originals = xcalloc(count, sizeof *originals);
    uint32_t *earlier = xcalloc(count, sizeof *earlier), *latest = xcalloc(count, sizeof *latest);
    struct map identities = {0};
    for (uint32_t i = 0; i < count; i++) {
        char *identity = process_identity(&processes[i]);
        originals[i] = NONE;
        if (!identity)
            continue;
        /* These two link the inputs of one process, by their index plus one. */
        uint32_t *last = &latest[map_intern(&identities, identity, strlen(identity), NULL)];
        for (uint32_t other = earlier[i] = *last; other-- > 0 && originals[i] == NONE;
             other = earlier[other]) {
            if (originals[other] == NONE && is_covered_by(&processes[i], &processes[other]))
                originals[i] = other;
            else if (originals[other] == NONE && is_covered_by(&processes[other], &processes[i]))
                originals[other] = i;
        }
        *last = i + 1;
        free(identity);
    }
    for (size_t i = 0; i < count; i++) {
        if (originals[i] != NONE)
            profile_warn(profile, NULL, "%s: left out, as %s is of the same process",
                         processes[i].path, processes[originals[i]].path);
    }
    map_free(&identities);
    free(earlier);
    free(latest);
    return originals;
}

static void drop_duplicates(struct profile *profile)
{
    size_t count = profile->processes.count;
    uint32_t *moved_to = find_duplicates(profile, profile->processes.items, count);
    profile->processes.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (moved_to[i] != NONE)
            process_free(&profile->processes.items[i]);
        else
            profile->processes.items[profile->processes.count++] = profile->processes.items[i];
        moved_to[i] = moved_to[i] == NONE ? profile->processes.count - 1 : NONE;
    }
    array_each(location, &profile->locations) {
        if (location->process != NONE)
            location->process = location->process < count ? moved_to[location->process] : NONE;
    }
    free(moved_to);
}

bool fit_budget(struct profile *profile, struct process *process, size_t file_count)
{
    bool merged = file_count > 1 && profile_coarsen(profile, process, MERGED_BUDGET / file_count);
    if (merged)
        profile_warn(profile, "Totals are exact. Give fewer inputs to see more detail in time.",
                     "neighbouring ticks were merged, to fit %zu inputs in memory", file_count);
    process_trim(process);
    return merged;
}

static bool read_files(struct profile *profile, const struct input_files *list, struct error *error)
{
    PROGRESS("Reading");
    size_t count = list->files.count, first = profile->processes.count;
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const struct input_file *file = &list->files.items[i];
        struct error failure = {0};
        progress_at(i, count > 1 ? count : 0);
        if (read_input_file(profile, file->path, &failure)) {
            fit_budget(profile, array_last(&profile->processes), count);
        } else if (file->from_folder && count > 1 && access(file->path, F_OK) != 0) {
            continue; /* a brief process has ended, and taken its file away */
        } else if (file->from_folder && (i + 1 < count || profile->processes.count > first)) {
            profile_warn(profile, FILE_LEFT_OUT, "%s", failure.message);
        } else {
            *error = failure;
            done = false;
        }
    }
    if (done && count > 1)
        drop_duplicates(profile);
    return done;
}

bool read_inputs(struct profile *profile, char *const *inputs, size_t count, struct error *error)
{
    struct input_files list = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = input_files_add(&list, inputs[i], error);
    if (done && list.files.count == 0)
        done = fail_with_hint(error,
                              "A recording's name ends in " FORMAT_SUFFIX
                              ". Name other profilers' files one by one.",
                              "%s: no recordings in this folder", count > 0 ? inputs[0] : ".");
    done = done && read_files(profile, &list, error);
    input_files_free(&list);
    return done;
}
