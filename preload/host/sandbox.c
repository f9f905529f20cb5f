#include "preload/host/sandbox.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#ifdef __x86_64__
#define OUR_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OUR_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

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
    SYS_rt_sigreturn, SYS_restart_syscall, SYS_shmctl,
};
/* clang-format on */

enum { ESSENTIAL_CALLS = 11, BRANCH_LIMIT = 32, STEP_LIMIT = 1 << 16 };

_Static_assert(COUNT_OF(our_calls) <= 64, "a set of calls is one word");

static bool is_survivable(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

/* A place in the filter, and its accumulator there. */
struct path {
    uint32_t at, value;
    bool is_known;
};

static bool is_taken(const struct sock_filter *jump, uint32_t value)
{
    return BPF_OP(jump->code) == BPF_JEQ   ? value == jump->k
           : BPF_OP(jump->code) == BPF_JGT ? value > jump->k
           : BPF_OP(jump->code) == BPF_JGE ? value >= jump->k
                                           : (value & jump->k) != 0;
}

/* Runs the filter, and follows both ways wherever it tests what is not known beforehand. */
static bool spares_call(const struct sock_fprog *filter, uint32_t call)
{
    struct path paths[BRANCH_LIMIT] = {{.is_known = true}};
    size_t count = 1;
    for (int steps = 0; count > 0; steps++) {
        struct path *path = &paths[count - 1];
        if (path->at >= filter->len || steps == STEP_LIMIT)
            return false;
        const struct sock_filter *step = &filter->filter[path->at++];
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (BPF_RVAL(step->code) != BPF_K || !is_survivable(step->k))
                return false;
            count--;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            path->is_known = step->code == (BPF_LD | BPF_W | BPF_ABS) &&
                             step->k <= offsetof(struct seccomp_data, arch);
            path->value = step->k == offsetof(struct seccomp_data, nr) ? call : OUR_ARCHITECTURE;
        } else if (BPF_OP(step->code) == BPF_JA) {
            path->at += step->k;
        } else if (path->is_known && BPF_SRC(step->code) == BPF_K) {
            path->at += is_taken(step, path->value) ? step->jt : step->jf;
        } else if (count < BRANCH_LIMIT) {
            paths[count] = *path;
            paths[count++].at += step->jt;
            path->at += step->jf;
        } else {
            return false;
        }
    }
    return true;
}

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
        calls |= (uint64_t)!spares_call(filter, our_calls[i]) << i;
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
