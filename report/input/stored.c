#include "report/input/stored.h"

#include "report/base/text.h"
#include "report/input/recording.h"
#include "report/input/running.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* A library that has given up no longer holds its file, but the program runs on. */
static bool outlives_recording(const struct process *process)
{
    return process->ending.kind == ENDING_STOPPED && recorded_on_this_host(process) &&
           process->pid > 0 && process->pid <= INT_MAX && getpgid((pid_t)process->pid) >= 0;
}

/* Descendants that still count themselves in it hold a lock on its first byte. */
static bool has_living_family(int file)
{
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Takes over the path. */
static void examine(struct store *store, char *path, int file)
{
    struct stored_recording recording = {.path = path};
    struct profile profile = {0};
    struct error error;
    if (fstat(file, &recording.status) != 0) {
        array_push(&store->doubts, xasprintf("%s: %s", path, strerror(errno)));
    } else if (recording.status.st_size == 0 && !writer_is_alive(file)) {
        array_push(&store->recordings, recording); /* as logrotate's copytruncate leaves it */
        path = NULL;
    } else if (!read_recording(&profile, &(struct source){.path = path, .file = file}, &error)) {
        array_push(&store->doubts, xstrdup(error.message));
    } else if (profile.processes.items->state != PROCESS_SNAPSHOT) {
        const struct process *process = profile.processes.items;
        recording.is_in_use = process->state == PROCESS_RUNNING || writer_is_alive(file) ||
                              outlives_recording(process) || has_living_family(file);
        array_push(&store->recordings, recording);
        path = NULL;
    }
    profile_free(&profile);
    free(path);
}

static void add_entry(struct store *store, const char *folder, const char *name)
{
    struct stat status;
    if (!ends_with(name, FORMAT_SUFFIX) ||
        fstatat(dirfd(store->folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    char *path = xasprintf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
    int file = openat(dirfd(store->folder), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        array_push(&store->doubts, xasprintf("%s: %s", path, strerror(errno)));
        free(path);
        return;
    }
    examine(store, path, file);
    close(file);
}

double stored_time(const struct stored_recording *recording)
{
    return (double)recording->status.st_mtim.tv_sec +
           (double)recording->status.st_mtim.tv_nsec / 1e9;
}

static int compare_ages(const void *first, const void *second)
{
    const struct stored_recording *a = first, *b = second;
    double difference = stored_time(a) - stored_time(b);
    return difference < 0 ? -1 : difference > 0 ? 1 : strverscmp(a->path, b->path);
}

bool store_open(struct store *store, const char *folder, struct error *error)
{
    *store = (struct store){0};
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 || !(store->folder = fdopendir(descriptor))) {
        error_set(error, "%s: %s", folder, strerror(errno));
        struct stat status;
        if (lstat(folder, &status) == 0 && S_ISLNK(status.st_mode))
            return fail_with_hint(error, "Name the folder that it leads to.", "%s is a link",
                                  folder);
        return false;
    }
    for (struct dirent *entry; (entry = readdir(store->folder));)
        add_entry(store, folder, entry->d_name);
    array_sort(&store->recordings, compare_ages);
    return true;
}

void store_close(struct store *store)
{
    array_each(recording, &store->recordings)
        free(recording->path);
    array_each(doubt, &store->doubts)
        free(*doubt);
    array_free(&store->recordings);
    array_free(&store->doubts);
    if (store->folder)
        closedir(store->folder);
}

bool store_delete(const struct store *store, const struct stored_recording *recording)
{
    const char *name = file_name_of(recording->path);
    struct stored_recording now = {0};
    if (fstatat(dirfd(store->folder), name, &now.status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (now.status.st_ino != recording->status.st_ino ||
        stored_time(&now) != stored_time(recording)) {
        errno = ENOENT;
        return false;
    }
    return unlinkat(dirfd(store->folder), name, 0) == 0;
}
