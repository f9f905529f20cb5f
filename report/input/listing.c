/* Finds the files that the user's words stand for. */
#include "report/input/input.h"

#include "report/base/text.h"
#include "report/input/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_FOLDER = 6, LONGEST_PID = 9 };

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

static char *path_in(const char *folder, const struct dirent *entry)
{
    return xasprintf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", entry->d_name);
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
        char *path = path_in(folder, entries[i]);
        struct stat status;
        bool is_there = lstat(path, &status) == 0;
        if (is_there && S_ISDIR(status.st_mode)) {
            array_push(&subfolders, xstrdup(path));
        } else if (is_there && (!S_ISLNK(status.st_mode) || stat(path, &status) == 0) &&
                   S_ISREG(status.st_mode) &&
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

static int is_other_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !ends_with(entry->d_name, FORMAT_SUFFIX);
}

void input_files_add_others(struct input_files *list, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_other_file, versionsort);
    for (int i = 0; i < count; i++) {
        char *path = path_in(folder, entries[i]);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            add_file(list, path, &status, true);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

void input_files_add_missing(struct input_files *list, const char *path)
{
    add_file(list, path, &(struct stat){.st_ino = list->files.count}, false);
}

bool is_named_like_a_profile(const char *path)
{
    static const char *const endings[] = {
        FORMAT_SUFFIX, ".heap", ".heapprofile", ".heapz",  ".prof",      ".pprof",
        ".pprof.gz",   ".pb",   ".pb.gz",       ".folded", ".collapsed", ".speedscope.json"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (ends_with(path, endings[i]))
            return true;
    }
    return false;
}

/* It is only named, since another process may have had the id. */
static void hint_at_earlier_recording(long pid, struct error *error)
{
    char *pattern = xasprintf("*.%ld{,.[0-9]*}" FORMAT_SUFFIX, pid);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        error_hint(error, "This folder has an earlier recording with that id: name %s instead.",
                   found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    free(pattern);
}

static bool add_process(struct input_files *list, long pid, struct error *error)
{
    char *path = recording_of_process(pid, error);
    if (!path) {
        hint_at_earlier_recording(pid, error);
        return false;
    }
    struct stat status;
    bool found = stat(path, &status) == 0 || fail(error, "%s: %s", path, strerror(errno));
    if (found)
        add_file(list, path, &status, false);
    free(path);
    return found;
}

bool input_files_add(struct input_files *list, const char *input, struct error *error)
{
    struct stat status;
    if ((strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)) != 0) {
        size_t digits = strspn(input, "0123456789");
        if (errno == ENOENT && digits > 0 && digits <= LONGEST_PID && input[digits] == '\0')
            return add_process(list, strtol(input, NULL, 10), error);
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
