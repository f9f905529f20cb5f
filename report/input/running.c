#include "report/input/running.h"

#include "report/base/file.h"
#include "report/base/text.h"
#include "report/input/memory_map.h"
#include "report/input/proc.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_memory(long id)
{
    char first_letter;
    return readlink(proc_path(id, "exe").text, &first_letter, 1) > 0;
}

long living_thread(long pid)
{
    if (has_memory(pid))
        return pid;
    id_list threads = proc_threads(pid);
    long living = pid;
    for (size_t i = 0; living == pid && i < threads.count; i++)
        living = has_memory(threads.items[i]) ? threads.items[i] : pid;
    array_free(&threads);
    return living;
}

/* A descendant maps the first process's recording too, for its tally, but only for writing. */
static bool may_be_own_recording(const struct region *region)
{
    return region->is_shared && region->is_readable;
}

/* The writer keeps its recording mapped. Devices are not compared, since /proc and stat() number
 * those of layered filesystems differently. */
static bool maps_recording(long pid, unsigned long inode)
{
    struct memory_map map;
    if (!memory_map_open(&map, pid))
        return false;
    bool found = false;
    for (struct region region; !found && memory_map_next(&map, &region);)
        found = may_be_own_recording(&region) && region.inode == inode;
    memory_map_close(&map);
    return found;
}

/* Returns 0 if this process does not write the recording. */
static long writer_among_threads(long pid, unsigned long inode)
{
    long thread = living_thread(pid);
    return maps_recording(thread, inode) ? thread : 0;
}

/* The writer also holds a lock, which /proc/locks lists with the pid as we see it. */
static long lock_holder(unsigned long inode)
{
    FILE *locks = fopen("/proc/locks", "re");
    if (!locks)
        return 0;
    long holder = 0;
    for (char line[256]; holder == 0 && fgets(line, sizeof line, locks);) {
        long pid;
        unsigned long locked;
        if (sscanf(line, "%*s FLOCK %*s %*s %ld %*x:%*x:%lu", &pid, &locked) == 2 &&
            locked == inode)
            holder = writer_among_threads(pid, inode);
    }
    fclose(locks);
    return holder;
}

long running_pid(const struct process *process)
{
    struct stat status;
    if (process->state != PROCESS_RUNNING || stat(process->path, &status) != 0)
        return 0;
    long writer = writer_among_threads(process->pid, status.st_ino);
    return writer ? writer : lock_holder(status.st_ino);
}

bool recorded_on_this_host(const struct process *process)
{
    char here[HOST_NAME_MAX + 1] = "";
    const char *host = process_fact(process, FACT_HOST);
    return host && gethostname(here, sizeof here - 1) == 0 && strcmp(host, here) == 0;
}

/* Tries the path as it stands, then inside the process's root, which differs in a container. */
static char *reachable_path(long pid, const char *path)
{
    char *inside = xasprintf("/proc/%ld/root%s", pid, path);
    struct stat here, there;
    bool is_here = stat(path, &here) == 0, is_there = stat(inside, &there) == 0;
    if (is_there && !(is_here && is_same_file(&here, &there)))
        return inside;
    free(inside);
    return is_here ? xstrdup(path) : NULL;
}

/* The mapping still leads to a file that was deleted, though only root may follow it. */
static char *deleted_path(long pid, const struct region *region)
{
    char *path = xasprintf("/proc/%ld/map_files/%lx-%lx", pid, region->start, region->end);
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *mapped_recording(long pid, struct memory_map *map, bool *was_deleted)
{
    char *found = NULL;
    for (struct region region; !found && memory_map_next(map, &region);) {
        if (!may_be_own_recording(&region) || !ends_with(region.path, FORMAT_SUFFIX))
            continue;
        *was_deleted |= region.is_deleted;
        found = region.is_deleted ? deleted_path(pid, &region) : reachable_path(pid, region.path);
    }
    return found;
}

/* Where the file cannot be mapped, the library keeps it open. */
static char *held_recording(long pid)
{
    char *found = NULL;
    DIR *folder = opendir(proc_path(pid, "fd").text);
    for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        char target[PATH_MAX] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0)
            continue;
        cut_deleted_mark(target);
        if (ends_with(target, FORMAT_SUFFIX))
            found = xasprintf("/proc/%ld/fd/%s", pid, entry->d_name);
    }
    if (folder)
        closedir(folder);
    return found;
}

long wrapped_pid(long pid)
{
    struct contents name = proc_read(pid, "comm");
    if (name.bytes && strcmp(name.bytes, "heapprof\n") == 0) {
        char *path = xasprintf("task/%ld/children", pid);
        struct contents children = proc_read(pid, path);
        pid = children.size > 0 ? strtol(children.bytes, NULL, 10) : pid;
        free(children.bytes);
        free(path);
    }
    free(name.bytes);
    return pid;
}

static void explain_unseen(long pid, int cause, struct error *error)
{
    /* A /proc that is mounted with hidepid leaves out other users' processes. */
    if (cause == ENOENT && pid > 0 && getpgid((pid_t)pid) >= 0)
        cause = EACCES;
    if (cause == ENOENT) {
        error_set(error, "%ld: no such file or process", pid);
        error_hint(error, "If the process has ended, name its recording instead.");
    } else {
        error_set(error, "process %ld: %s", pid, strerror(cause));
        error_hint(error, "Run as the process's user, or name its recording instead.");
    }
}

char *recording_of_process(long pid, struct error *error)
{
    pid = wrapped_pid(pid);
    long thread = living_thread(pid);
    struct memory_map map;
    if (!memory_map_open(&map, thread)) {
        explain_unseen(pid, errno, error);
        return NULL;
    }
    bool was_deleted = false;
    char *path = mapped_recording(thread, &map, &was_deleted);
    memory_map_close(&map);
    if (!path)
        path = held_recording(thread);
    if (!path && was_deleted) {
        error_set(error, "process %ld: its recording was deleted", pid);
    } else if (!path) {
        error_set(error, "process %ld is not being recorded", pid);
        error_hint(error,
                   "To start now: heapprof attach %ld. If it was started with the library, the "
                   "first process's recording or stderr says why this one has none.",
                   pid);
    }
    return path;
}
