#include "report/input/input.h"

#include "report/base/file.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/input/import.h"
#include "report/input/recording.h"
#include "report/profile/coarsen.h"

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
    struct source source = {path, -1, contents.bytes, contents.size};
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

/* What the run that a process belongs to is known by. Returns false if the input does not say. */
static bool run_key(const struct process *process, uint64_t key[3])
{
    key[0] = (uintptr_t)process_fact(process, FACT_HOST);
    key[1] = (uintptr_t)process_fact(process, FACT_PID);
    key[2] = (uintptr_t)process_fact(process, FACT_START);
    return key[1] && key[2];
}

/* A snapshot that was saved beside its recording would count the same memory twice. Snapshots have
 * no addresses, so no location refers to them; but one may refer to a later process, by index. */
static void drop_snapshots_of_recordings(struct profile *profile, const bool *from_folder)
{
    struct map recorded = {0};
    uint64_t key[3];
    array_each(process, &profile->processes) {
        if (process->state != PROCESS_SNAPSHOT && run_key(process, key))
            map_intern(&recorded, key, sizeof key, NULL);
    }
    size_t count = profile->processes.count;
    uint32_t *moved_to = xcalloc(count, sizeof *moved_to);
    profile->processes.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = &profile->processes.items[i];
        moved_to[i] = NONE;
        if (from_folder[i] && process->state == PROCESS_SNAPSHOT && run_key(process, key) &&
            map_find(&recorded, key, sizeof key) != MAP_ABSENT) {
            profile_warn(profile, NULL, "%s: left out, as its recording is among the inputs",
                         process->path);
            process_free(process);
        } else {
            moved_to[i] = profile->processes.count;
            profile->processes.items[profile->processes.count++] = *process;
        }
    }
    array_each(location, &profile->locations) {
        if (location->process != NONE)
            location->process = location->process < count ? moved_to[location->process] : NONE;
    }
    free(moved_to);
    map_free(&recorded);
}

static void fit_budget(struct profile *profile, size_t file_count)
{
    if (file_count > 1 &&
        profile_coarsen(profile, array_last(&profile->processes), MERGED_BUDGET / file_count))
        profile_warn(profile, "Totals are exact. Give fewer inputs to see more detail in time.",
                     "neighbouring ticks were merged, to fit %zu inputs in memory", file_count);
}

static bool read_files(struct profile *profile, const struct input_files *list, struct error *error)
{
    size_t count = list->files.count, first = profile->processes.count;
    bool *from_folder = xcalloc(first + count, sizeof *from_folder), done = true;
    for (size_t i = 0; done && i < count; i++) {
        const struct input_file *file = &list->files.items[i];
        struct error failure = {0};
        if (count > 1)
            progress_show("Reading", i, count);
        if (read_input_file(profile, file->path, &failure)) {
            from_folder[profile->processes.count - 1] = file->from_folder;
            fit_budget(profile, count);
        } else if (file->from_folder && count > 1 && access(file->path, F_OK) != 0) {
            continue; /* a brief process has ended, and taken its file away */
        } else if (file->from_folder && (i + 1 < count || profile->processes.count > first)) {
            profile_warn(profile, "This file was left out.", "%s", failure.message);
        } else {
            *error = failure;
            done = false;
        }
    }
    progress_end();
    if (done && count > 1)
        drop_snapshots_of_recordings(profile, from_folder);
    free(from_folder);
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
