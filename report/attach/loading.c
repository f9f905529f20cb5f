#include "report/attach/loading.h"

#include "format/hooks.h"
#include "report/attach/seccomp.h"
#include "report/input/proc.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LIBRARY_LIMIT = 64 << 20 };

static const char *const TEMPORARY_FOLDERS[] = {"/tmp", "/var/tmp", "/dev/shm"};

bool host_sees(const struct host *host, const char *path)
{
    struct stat ours, theirs;
    int file = proc_open_in_root(host->living, path, O_PATH);
    bool is_same = file >= 0 && fstat(file, &theirs) == 0 && stat(path, &ours) == 0 &&
                   ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    if (file >= 0)
        close(file);
    return is_same;
}

const char *host_temporary_folder(const struct host *host)
{
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(TEMPORARY_FOLDERS) && !found; i++) {
        struct stat status;
        struct statvfs mount;
        int folder = proc_open_in_root(host->living, TEMPORARY_FOLDERS[i], O_PATH);
        if (folder < 0)
            continue;
        if (fstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
            (status.st_mode & S_IWOTH ||
             status.st_uid == proc_status_number(host->living, "Uid")) &&
            fstatvfs(folder, &mount) == 0 && !(mount.f_flag & ST_RDONLY))
            found = TEMPORARY_FOLDERS[i];
        close(folder);
    }
    return found;
}

struct loading {
    struct borrowing *borrowing;
    const struct host *host;
    struct contents library;
    uint64_t handle;
    char complaint[256]; /* the loader's last */
    struct error *error;
};

static bool call_libc(struct loading *loading, const char *name, const uint64_t arguments[6],
                      uint64_t *result)
{
    return borrowed_call(loading->borrowing, function_address(loading->host->libc, name), arguments,
                         result, loading->error);
}

/* These return false only if no other way is worth trying, as when the thread is lost. */
static bool open_path(struct loading *loading, const char *path)
{
    uint64_t complaint;
    if (!call_libc(loading, "dlopen", ARGUMENTS(borrowed_text(loading->borrowing, path), RTLD_NOW),
                   &loading->handle))
        return false;
    if (loading->handle)
        return true;
    if (!call_libc(loading, "dlerror", ARGUMENTS(0), &complaint))
        return false;
    host_read_some(loading->host, complaint, loading->complaint, sizeof loading->complaint - 1);
    return call_libc(loading, "dlerror", ARGUMENTS(0), &complaint); /* which frees the text */
}

static bool write_library(const struct loading *loading, int file)
{
    bool is_written = file >= 0 && write(file, loading->library.bytes, loading->library.size) ==
                                       (ssize_t)loading->library.size;
    if (file >= 0)
        close(file);
    return is_written;
}

static bool open_copy_in_memory(struct loading *loading)
{
    long number;
    uint64_t name = borrowed_text(loading->borrowing, "libheapprof.so");
    if (!borrowed_system_call(loading->borrowing, SYS_memfd_create, ARGUMENTS(name, MFD_CLOEXEC),
                              &number, loading->error))
        return false;
    if (number == -EMFILE)
        return fail_with_hint(
            loading->error, "Raise its limit with prlimit --nofile, and try again.",
            "%s has too many open files to load the library", loading->host->name);
    if (number < 0)
        return true;
    char entry[32], path[64];
    snprintf(entry, sizeof entry, "fd/%ld", number);
    /* The loader remembers the name, and would answer the program's own use of it with us. */
    snprintf(path, sizeof path, "/proc/thread-self/fd/.//./%ld", number);
    int file = open(proc_path(loading->borrowing->id, entry).text, O_WRONLY | O_CLOEXEC);
    return (!write_library(loading, file) || open_path(loading, path)) &&
           borrowed_system_call(loading->borrowing, SYS_close, ARGUMENTS(number), &number,
                                loading->error);
}

static bool open_copy_in(struct loading *loading, const char *folder_path)
{
    uint64_t random = 0;
    char path[96];
    if (getrandom(&random, sizeof random, 0) < 0)
        return true;
    snprintf(path, sizeof path, "%s/libheapprof-%016lx.so", folder_path, random);
    const char *name = path + strlen(folder_path) + 1;
    int folder = proc_open_in_root(loading->host->living, folder_path, O_PATH);
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    bool ok = true;
    if (file >= 0) {
        fchmod(file, 0444);
        ok = !write_library(loading, file) || open_path(loading, path);
        unlinkat(folder, name, 0);
    }
    if (folder >= 0)
        close(folder);
    return ok;
}

static bool look_up(struct loading *loading, const char *name, uint64_t *address)
{
    return call_libc(loading, "dlsym",
                     ARGUMENTS(loading->handle, borrowed_text(loading->borrowing, name)),
                     address) &&
           (*address || fail(loading->error, "libheapprof.so is from another version of heapprof"));
}

bool load_library(struct borrowing *borrowing, const char *library, const uint64_t *forbidden_calls,
                  struct library_entries *entries, struct error *error)
{
    struct loading loading = {borrowing, borrowing->threads->host, .error = error,
                              .complaint = "it has neither /proc nor a temporary folder"};
    bool ok = (!host_sees(loading.host, library) || open_path(&loading, library)) &&
              (loading.handle || read_whole_file(library, LIBRARY_LIMIT, &loading.library, error));
    if (ok && !loading.handle && !has_call(forbidden_calls, SYS_memfd_create))
        ok = open_copy_in_memory(&loading);
    for (size_t i = 0; ok && !loading.handle && i < COUNT_OF(TEMPORARY_FOLDERS); i++)
        ok = open_copy_in(&loading, TEMPORARY_FOLDERS[i]);
    if (ok && !loading.handle)
        ok = open_copy_in(&loading, "/.");
    free(loading.library.bytes);
    if (ok && !loading.handle)
        return fail(error, "%s cannot load the library: %s", loading.host->name, loading.complaint);
    return ok && look_up(&loading, ATTACH_FUNCTION, &entries->function) &&
           look_up(&loading, ATTACHMENT_POINTER, &entries->pointer);
}
