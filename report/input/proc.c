#include "report/input/proc.h"

#include "report/input/memory_map.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct proc_path proc_path(long id, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%ld/%s", id, name);
    return path;
}

struct contents proc_read(long id, const char *name)
{
    struct contents contents = {0};
    read_whole_file(proc_path(id, name).text, 1 << 22, &contents, &(struct error){0});
    return contents;
}

bool proc_program(long id, char path[static PATH_MAX])
{
    ssize_t size = readlink(proc_path(id, "exe").text, path, PATH_MAX - 1);
    path[size < 0 ? 0 : size] = '\0';
    cut_deleted_mark(path);
    return size > 0;
}

/* The kernel leaves what execve was given on the stack, above any title that a server sets. */
static void read_executed_path(long id, char path[static PATH_MAX])
{
    struct contents vector = proc_read(id, "auxv");
    const Elf64_auxv_t *items = (const Elf64_auxv_t *)vector.bytes;
    int memory = open(proc_path(id, "mem").text, O_RDONLY | O_CLOEXEC);
    ssize_t size = 0;
    for (size_t i = 0; i < vector.size / sizeof *items; i++) {
        if (items[i].a_type == AT_EXECFN)
            size = pread(memory, path, PATH_MAX - 1, (off_t)items[i].a_un.a_val);
    }
    path[size < 0 ? 0 : size] = '\0';
    if (memory >= 0)
        close(memory);
    free(vector.bytes);
}

bool proc_program_as_run(long id, char path[static PATH_MAX])
{
    struct stat given, running;
    read_executed_path(id, path);
    int file = path[0] == '/' ? proc_open_in_root(id, path, O_PATH) : -1;
    if (path[0] != '/') {
        int folder = open(proc_path(id, "cwd").text, O_PATH | O_CLOEXEC);
        file = openat(folder, path, O_PATH | O_CLOEXEC);
        if (folder >= 0)
            close(folder);
    }
    bool leads_to_it = fstat(file, &given) == 0 && stat(proc_path(id, "exe").text, &running) == 0 &&
                       is_same_file(&given, &running);
    if (file >= 0)
        close(file);
    /* A program that executes itself again does so by way of /proc. */
    return (leads_to_it && !strstr(path, "/proc/") && !strstr(path, "/dev/fd/")) ||
           proc_program(id, path);
}

long proc_status_number(long id, const char *key)
{
    char label[48];
    snprintf(label, sizeof label, "\n%s:", key);
    struct contents status = proc_read(id, "status");
    const char *line = status.bytes ? strstr(status.bytes, label) : NULL;
    long number = line ? strtol(line + strlen(label), NULL, 10) : 0;
    free(status.bytes);
    return number;
}

long proc_stat_number(long id, int field)
{
    struct contents stat = proc_read(id, "stat");
    const char *at = stat.bytes ? strrchr(stat.bytes, ')') : NULL; /* the end of the second */
    for (int i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    long number = at ? strtol(at, NULL, 10) : 0;
    free(stat.bytes);
    return number;
}

char proc_state(long id)
{
    static const char label[] = "\nState:\t";
    struct contents status = proc_read(id, "status");
    const char *line = status.bytes ? strstr(status.bytes, label) : NULL;
    char state = (char)(line ? line[strlen(label)] : 0);
    free(status.bytes);
    return state;
}

id_list proc_threads(long pid)
{
    id_list ids = {0};
    DIR *tasks = opendir(proc_path(pid, "task").text);
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        if (entry->d_name[0] != '.')
            array_push(&ids, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    if (tasks)
        closedir(tasks);
    return ids;
}

int proc_open_in_root(long id, const char *path, int flags)
{
    int root = open(proc_path(id, "root").text, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int file = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (file < 0 && errno == ENOSYS)
        file = openat(root, path + 1, flags | O_NOFOLLOW | O_CLOEXEC);
    if (root >= 0)
        close(root);
    return file;
}

static long yama_scope(void)
{
    struct contents scope = {0};
    read_whole_file("/proc/sys/kernel/yama/ptrace_scope", 64, &scope, &(struct error){0});
    long value = scope.bytes ? strtol(scope.bytes, NULL, 10) : 0;
    free(scope.bytes);
    return value;
}

bool explain_refusal(long id, const char *name, int cause, const char *deed, struct error *error)
{
    if (cause == ENOENT && getpgid((pid_t)id) < 0)
        return fail(error, "%ld: no such process", id);
    if (cause == ESRCH)
        return fail(error, "%s has ended, or has no memory of its own", name);
    if (cause != EPERM && cause != EACCES && cause != ENOENT)
        return fail(error, "%s: cannot %s: %s", name, deed, strerror(cause));

    long tracer = proc_status_number(id, "TracerPid"), scope = yama_scope();
    if (tracer > 0)
        return fail_with_hint(error, "A process can have only one tracer. Detach that one first.",
                              "%s is being traced by process %ld", name, tracer);
    error_set(error, "%s: no permission to %s", name, deed);
    if (scope >= 3)
        error_hint(error, "kernel.yama.ptrace_scope is 3, which forbids it until the next boot.");
    else if (geteuid() == 0)
        error_hint(error, "This needs the capability CAP_SYS_PTRACE, and a sandbox that allows "
                          "ptrace. In Docker: --cap-add SYS_PTRACE.");
    else if (proc_status_number(id, "Uid") != (long)geteuid())
        error_hint(error, "It is another user's. Run as that user, or with the capability "
                          "CAP_SYS_PTRACE, which sudo gives.");
    else if (scope > 0)
        error_hint(error,
                   "kernel.yama.ptrace_scope is %ld. Set it to 0, or run with the capability "
                   "CAP_SYS_PTRACE, which sudo gives.",
                   scope);
    else
        error_hint(error,
                   "It has changed its user or cleared PR_SET_DUMPABLE, or a sandbox "
                   "forbids ptrace. Run with the capability CAP_SYS_PTRACE, which sudo gives.");
    return false;
}
