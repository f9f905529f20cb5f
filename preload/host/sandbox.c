#include "preload/host/sandbox.h"

#include "format/seccomp.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <sys/prctl.h>

/* Every call that the library makes; docs/production.md has the same list. A set of calls has a bit
 * for each, in this order, and is handed to descendants: add at the end. */
/* clang-format off */
static const int our_calls[] = {
    /* There is no recording without these. */
    SYS_clock_gettime, SYS_close, SYS_futex, SYS_getpid, SYS_madvise, SYS_mmap, SYS_munmap,
    SYS_newfstatat, SYS_pread64, SYS_prlimit64, SYS_pwrite64,

    SYS_clone, SYS_close_range, SYS_exit, SYS_fchmod, SYS_fcntl, SYS_flock, SYS_fstatfs,
    SYS_ftruncate, SYS_getcwd, SYS_getdents64, SYS_geteuid, SYS_getppid, SYS_getrusage, SYS_gettid,
    SYS_ioctl, SYS_linkat, SYS_mkdirat, SYS_mprotect, SYS_mremap, SYS_openat, SYS_ppoll, SYS_prctl,
    SYS_process_vm_readv, SYS_read, SYS_readlinkat, SYS_rt_sigaction, SYS_rt_sigpending,
    SYS_rt_sigprocmask, SYS_rt_sigtimedwait, SYS_rt_tgsigqueueinfo, SYS_sched_getaffinity,
    SYS_uname, SYS_unlinkat, SYS_write,

    /* The kernel makes these for us: after a deferred signal, and after a stop during a wait. */
    SYS_rt_sigreturn, SYS_restart_syscall,

    SYS_shmctl,

    /* Only under `heapprof run --lost`. */
    SYS_connect, SYS_getsockopt, SYS_sendto, SYS_socket,

    SYS_lseek,
};
/* clang-format on */

enum { ESSENTIAL_CALLS = 11 };

_Static_assert(COUNT_OF(our_calls) <= 64, "a set of calls is one word");

bool sandbox_is_filter(const struct sock_fprog *filter)
{
    return sys_is_readable((uintptr_t)filter) && filter->len > 0 &&
           sys_is_readable((uintptr_t)filter->filter);
}

uint64_t sandbox_inspect(const struct sock_fprog *filter)
{
    if (!filter)
        return UINT64_MAX;
    uint64_t calls = 0;
    for (size_t i = 0; i < COUNT_OF(our_calls); i++)
        calls |= (uint64_t)!filter_spares_call(filter, our_calls[i]) << i;
    return calls;
}

void sandbox_forbid(uint64_t calls)
{
    /* Without one of those nothing is recorded, and a later filter cannot be read. */
    if (!sandbox_can_spare(calls))
        calls = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(our_calls); i++) {
        if (calls >> i & 1)
            sys_forbid(our_calls[i]);
    }
}

uint64_t sandbox_forbidden(void)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < COUNT_OF(our_calls); i++)
        calls |= (uint64_t)sys_is_forbidden(our_calls[i]) << i;
    return calls;
}

bool sandbox_can_spare(uint64_t calls)
{
    return calls % (1ULL << ESSENTIAL_CALLS) == 0;
}

void sandbox_start(uint64_t forbidden)
{
    sandbox_forbid(forbidden);
    /* A filter that is already there cannot be read, and many kill for a debugger's calls. */
    if (SYS(SYS_prctl, PR_GET_SECCOMP) != 0)
        sys_forbid(SYS_process_vm_readv);
}
