#include "report/attach/seccomp.h"

#include "format/seccomp.h"
#include "report/input/proc.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name)        \
    {                     \
        SYS_##name, #name \
    }

/* Those of the stub, of dlopen and the malloc under it, and those that a recording cannot lack. */
/* clang-format off */
static const struct {
    int number;
    const char *name;
} needed[] = {
    CALL(openat), CALL(read), CALL(pread64), CALL(close), CALL(fstat), CALL(newfstatat), CALL(mmap),
    CALL(mprotect), CALL(munmap), CALL(madvise), CALL(brk), CALL(futex), CALL(getpid),
    CALL(rt_sigprocmask), CALL(clock_gettime), CALL(prlimit64), CALL(pwrite64),
};
/* clang-format on */

static void add_call(uint64_t calls[CALL_WORDS], int number)
{
    calls[number / 64] |= 1ULL << number % 64;
}

/* Returns 0 or an errno. */
static int read_filters(pid_t thread, uint64_t forbidden[CALL_WORDS])
{
    static struct sock_filter steps[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long count = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, steps);
        if (count < 0)
            return errno == ENOENT && index > 0 ? 0 : errno;
        for (int call = 0; call < 64 * CALL_WORDS; call++) {
            if (!filter_spares_call(&(struct sock_fprog){count, steps}, call))
                add_call(forbidden, call);
        }
    }
}

static bool shares_namespace(pid_t thread, const char *name)
{
    struct stat theirs, ours;
    return stat(proc_path(thread, name).text, &theirs) == 0 &&
           stat(proc_path(getpid(), name).text, &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/* Every process of a container inherits its filter, and filters can only be added. So one that has
 * as many as this command, which has loaded its libraries and lives, has no other. */
static bool has_only_our_filters(pid_t thread)
{
    long ours = proc_status_number(getpid(), "Seccomp_filters");
    return ours > 0 && proc_status_number(thread, "Seccomp_filters") == ours &&
           shares_namespace(thread, "ns/pid") && shares_namespace(thread, "ns/mnt");
}

static bool check_thread(struct threads *threads, pid_t id, uint64_t forbidden[CALL_WORDS],
                         struct error *error)
{
    const char *name = threads->host->name;
    long mode = proc_status_number(id, "Seccomp");
    if (mode == SECCOMP_MODE_STRICT)
        return fail(error,
                    "%s is in seccomp's strict mode, which would kill it for loading a library",
                    name);
    if (mode != SECCOMP_MODE_FILTER)
        return true;
    /* Many filters kill for a debugger's calls. */
    add_call(forbidden, SYS_process_vm_readv);
    if (has_only_our_filters(id))
        return true;
    if (!threads_stop_one(threads, id, error))
        return !error->message[0];
    int cause = read_filters(id, forbidden);
    threads->avoids_restart_call |= cause != 0 || has_call(forbidden, SYS_restart_syscall);
    threads_release(threads);
    if (cause == 0 || cause == ESRCH)
        return true;
    return fail_with_hint(
        error,
        "Reading a filter needs CAP_SYS_ADMIN, and no filter on this command. Run "
        "it as root outside any container, or start the program with heapprof run.",
        "%s has a seccomp filter that cannot be read, and might kill it for "
        "loading a library",
        name);
}

bool check_seccomp(struct threads *threads, uint64_t forbidden[CALL_WORDS], struct error *error)
{
    id_list ids = proc_threads(threads->host->pid);
    bool ok = true;
    error->message[0] = '\0';
    array_each(id, &ids)
        ok = ok && check_thread(threads, *id, forbidden, error);
    array_free(&ids);
    for (size_t i = 0; ok && i < COUNT_OF(needed); i++) {
        if (has_call(forbidden, needed[i].number))
            ok = fail_with_hint(
                error, "It was left as it was. heapprof holders PID needs no call from it.",
                "%s has a seccomp filter that might kill it for %s, which "
                "attaching needs",
                threads->host->name, needed[i].name);
    }
    return ok;
}
