#include "report/commands/attach/fetch.h"

#include "format/layout.h"
#include "report/base/file.h"
#include "report/base/memory.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/input/proc.h"
#include "report/input/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool links_to(const struct fetch *fetch, const char *path, const char *name)
{
    struct stat ours, theirs;
    char target[PATH_MAX] = "", *tail = xasprintf("%s/%s", fetch->source_path, name);
    bool is_link = readlink(path, target, sizeof target - 1) > 0
                       ? ends_with(target, tail)
                       : stat(path, &ours) == 0 && fstatat(fetch->source, name, &theirs, 0) == 0 &&
                             is_same_file(&ours, &theirs);
    free(tail);
    return is_link;
}

/* Never that of another file. */
static char *place_for(const struct fetch *fetch, const char *name)
{
    int stem = (int)(strlen(name) - strlen(FORMAT_SUFFIX));
    char *path = xasprintf("%s/%s", fetch->folder, name);
    for (int copy = 1; lstat(path, &(struct stat){0}) == 0 && !links_to(fetch, path, name);
         copy++) {
        free(path);
        path = xasprintf("%s/%.*s.%d%s", fetch->folder, stem, name, copy, FORMAT_SUFFIX);
    }
    return path;
}

struct fetch fetch_open(const struct attach_result *attached)
{
    const char *name = file_name_of(attached->recording);
    int size = name > attached->recording ? (int)(name - attached->recording) - 1 : 0;
    struct fetch fetch = {-1, xasprintf("%.*s", size, attached->recording),
                          xstrdup(attached->destination), NULL};
    if (strcmp(fetch.source_path, fetch.folder) != 0 && ends_with(name, FORMAT_SUFFIX) &&
        starts_with(file_name_of(fetch.source_path), "heapprof-"))
        fetch.source = proc_open_in_root(living_thread(attached->pid), fetch.source_path,
                                         O_RDONLY | O_DIRECTORY);
    fetch.recording = fetch.source < 0 ? xstrdup(attached->recording) : place_for(&fetch, name);
    return fetch;
}

void fetch_link(const struct fetch *fetch, const struct attach_result *attached)
{
    if (fetch->source < 0 || linkat(fetch->source, file_name_of(attached->recording), AT_FDCWD,
                                    fetch->recording, 0) == 0)
        return;
    char *target = xasprintf("%s%s", proc_path(living_thread(attached->pid), "root").text,
                             attached->recording);
    if (symlink(target, fetch->recording) != 0)
        print_warning("the recording cannot be linked into the folder", target);
    free(target);
}

bool fetch_is_linked(const struct fetch *fetch, const struct attach_result *attached)
{
    return fetch->source >= 0 &&
           links_to(fetch, fetch->recording, file_name_of(attached->recording));
}

static bool copy(int from, const char *path)
{
    char *partial = xasprintf("%s.XXXXXX", path);
    int to = mkostemp(partial, O_CLOEXEC);
    ssize_t moved = to < 0 ? -1 : 1;
    while (moved > 0)
        moved = sendfile(to, from, NULL, 1 << 30);
    bool is_done = to >= 0 && close(to) == 0 && moved == 0 && rename(partial, path) == 0;
    int cause = errno;
    if (to >= 0 && !is_done)
        unlink(partial);
    free(partial);
    errno = cause;
    return is_done;
}

static void move(const struct fetch *fetch, const char *name)
{
    struct stat status;
    char *path = place_for(fetch, name);
    int from = openat(fetch->source, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (from >= 0 && fstat(from, &status) == 0 && S_ISREG(status.st_mode) && copy(from, path)) {
        /* A child that could not be detached goes on writing. */
        if (flock(from, LOCK_SH | LOCK_NB) == 0)
            unlinkat(fetch->source, name, 0);
    } else {
        print_warningf("It is still in the process's own file system.",
                       "%s/%s cannot be fetched into %s: %s", fetch->source_path, name,
                       fetch->folder, strerror(errno));
    }
    if (from >= 0)
        close(from);
    free(path);
}

void fetch_move_all(const struct fetch *fetch)
{
    struct dirent **entries;
    int count = fetch->source < 0 ? -1 : scandirat(fetch->source, ".", &entries, NULL, alphasort);
    if (count < 0)
        return;
    for (int i = 0; i < count; i++) {
        if (ends_with(entries[i]->d_name, FORMAT_SUFFIX))
            move(fetch, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    char *folder = xasprintf("../%s", file_name_of(fetch->source_path));
    unlinkat(fetch->source, folder, AT_REMOVEDIR);
    free(folder);
}

void fetch_close(struct fetch *fetch)
{
    if (fetch->source >= 0)
        close(fetch->source);
    free(fetch->source_path);
    free(fetch->folder);
    free(fetch->recording);
}
