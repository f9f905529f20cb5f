/* Finds the files that the user's words stand for. */
#include "report/input/input.h"

#include "report/base/file.h"
#include "report/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_FOLDER = 6, LONGEST_PID = 9 };

static const char DELETED_SUFFIX[] = FORMAT_SUFFIX " (deleted)";

static void add_file(struct input_files *list, const char *path, const struct stat *status,
                     bool from_folder)
{
    uint64_t key[] = {status->st_dev, status->st_ino};
    bool added;
    uint32_t index = map_intern(&list->seen, key, sizeof key, &added);
    if (added)
        array_push(&list->files, (struct input_file){xstrdup(path), from_folder});
    list->files.items[index].from_folder &= from_folder;
}

static bool starts_with_magic(const char *path)
{
    char head[sizeof FORMAT_MAGIC] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool found = read(file, head, sizeof head - 1) > 0 && strcmp(head, FORMAT_MAGIC) == 0;
    close(file);
    return found;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' || ends_with(entry->d_name, FORMAT_SUFFIX);
}

/* Returns false, with errno set, if the folder cannot be read. */
static bool add_folder(struct input_files *list, const char *folder, int depth)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return false;
    ARRAY(char *) subfolders = {0};
    bool has_recordings = false;
    for (int i = 0; i < count; i++) {
        char *path =
            xasprintf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
            array_push(&subfolders, xstrdup(path));
        } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   (ends_with(path, FORMAT_SUFFIX) || (depth == 0 && starts_with_magic(path)))) {
            add_file(list, path, &status, true);
            has_recordings = true;
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
    array_each(subfolder, &subfolders) {
        if (!has_recordings && depth < DEEPEST_FOLDER)
            add_folder(list, *subfolder, depth + 1);
        free(*subfolder);
    }
    array_free(&subfolders);
    return true;
}

/* Tries the path as it stands, then inside the process's root, which differs in a container. */
static char *reachable_path(const char *pid, const char *path)
{
    char *inside = xasprintf("/proc/%s/root%s", pid, path);
    struct stat here, there;
    bool is_here = stat(path, &here) == 0, is_there = stat(inside, &there) == 0;
    if (is_there && !(is_here && here.st_dev == there.st_dev && here.st_ino == there.st_ino))
        return inside;
    free(inside);
    return is_here ? xstrdup(path) : NULL;
}

/* A mapping's line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static char *mapped_recording(const char *pid, FILE *maps, bool *was_deleted)
{
    char *line = NULL, *found = NULL;
    for (size_t capacity = 0; !found && getline(&line, &capacity, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (!path || !strstr(line, " rw-s "))
            continue;
        if (ends_with(path, FORMAT_SUFFIX))
            found = reachable_path(pid, path);
        *was_deleted |= ends_with(path, DELETED_SUFFIX);
    }
    free(line);
    return found;
}

/* The library's descriptor still leads to a recording that was deleted. */
static char *open_recording(const char *pid)
{
    char *folder_path = xasprintf("/proc/%s/fd", pid), *found = NULL;
    DIR *folder = opendir(folder_path);
    for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        char target[PATH_MAX] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            (ends_with(target, FORMAT_SUFFIX) || ends_with(target, DELETED_SUFFIX)))
            found = xasprintf("%s/%s", folder_path, entry->d_name);
    }
    if (folder)
        closedir(folder);
    free(folder_path);
    return found;
}

/* After `heapprof run ./app &`, the id that the shell gives is not the program's but ours. */
static void follow_wrapper(char pid[static LONGEST_PID + 1])
{
    char *name_path = xasprintf("/proc/%s/comm", pid);
    char *children_path = xasprintf("/proc/%s/task/%s/children", pid, pid);
    struct contents name = {0}, children = {0};
    struct error ignored;
    if (read_whole_file(name_path, PATH_MAX, &name, &ignored) &&
        strcmp(name.bytes, "heapprof\n") == 0 &&
        read_whole_file(children_path, PATH_MAX, &children, &ignored) && children.size > 0)
        snprintf(pid, LONGEST_PID + 1, "%.*s", (int)strcspn(children.bytes, " "), children.bytes);
    free(name.bytes);
    free(children.bytes);
    free(name_path);
    free(children_path);
}

static bool add_process(struct input_files *list, const char *input, struct error *error)
{
    char pid[LONGEST_PID + 1];
    snprintf(pid, sizeof pid, "%s", input);
    follow_wrapper(pid);
    char maps_path[sizeof "/proc//maps" + LONGEST_PID];
    snprintf(maps_path, sizeof maps_path, "/proc/%s/maps", pid);
    FILE *maps = fopen(maps_path, "re");
    if (!maps && errno == ENOENT)
        return fail_with_hint(error, "If the process has ended, name its recording instead.",
                              "%s: no such file or process", pid);
    if (!maps)
        return fail_with_hint(error, "Run as the process's user, or name its recording instead.",
                              "process %s: %s", pid, strerror(errno));
    bool was_deleted = false;
    char *path = mapped_recording(pid, maps, &was_deleted);
    fclose(maps);
    if (!path)
        path = open_recording(pid);

    struct stat status;
    bool found = path && stat(path, &status) == 0;
    if (found)
        add_file(list, path, &status, false);
    free(path);
    if (!found && was_deleted)
        return fail(error, "process %s: its recording was deleted", pid);
    return found || fail_with_hint(error,
                                   "Start it with 'heapprof run' or LD_PRELOAD. A child process "
                                   "gets a recording after a second of life or 8 MiB allocated.",
                                   "process %s is not being recorded", pid);
}

bool input_files_add(struct input_files *list, const char *input, struct error *error)
{
    struct stat status;
    if ((strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)) != 0) {
        size_t digits = strspn(input, "0123456789");
        if (errno == ENOENT && digits > 0 && digits <= LONGEST_PID && input[digits] == '\0')
            return add_process(list, input, error);
        return fail(error, "%s: %s", input, strerror(errno));
    }
    if (S_ISDIR(status.st_mode))
        return add_folder(list, input, 0) || fail(error, "%s: %s", input, strerror(errno));
    add_file(list, input, &status, false);
    return true;
}

void input_files_free(struct input_files *list)
{
    array_each(file, &list->files)
        free(file->path);
    array_free(&list->files);
    map_free(&list->seen);
}
