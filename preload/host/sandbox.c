#include "preload/host/sandbox.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#ifdef __x86_64__
#define OUR_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OUR_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* All that the library calls after its start. */
static const int our_calls[] = {
    SYS_clock_gettime,   SYS_close,     SYS_fallocate,      SYS_fchmod,
    SYS_fcntl,           SYS_flock,     SYS_fstatfs,        SYS_futex,
    SYS_getpid,          SYS_getrusage, SYS_linkat,         SYS_madvise,
    SYS_mkdirat,         SYS_mmap,      SYS_mremap,         SYS_munmap,
    SYS_newfstatat,      SYS_openat,    SYS_ppoll,          SYS_prctl,
    SYS_pread64,         SYS_prlimit64, SYS_pwrite64,       SYS_read,
    SYS_geteuid,         SYS_write,     SYS_rt_sigprocmask, SYS_rt_sigpending,
    SYS_rt_sigtimedwait, SYS_unlinkat,  SYS_gettid,
};

static bool is_survivable(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

/* Runs the filter as far as it looks only at the architecture and the call's number. */
static bool spares_call(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step->k > offsetof(struct seccomp_data, arch))
                return false;
            value = step->k == offsetof(struct seccomp_data, nr) ? call : OUR_ARCHITECTURE;
            break;
        case BPF_JMP | BPF_JA:
            at += step->k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & step->k ? step->jt : step->jf;
            break;
        case BPF_RET:
            return is_survivable(step->k);
        default:
            return false;
        }
    }
    return false;
}

bool sandbox_spares_us(const struct sock_fprog *filter)
{
    /* Libraries probe for seccomp with bad arguments, and the kernel then installs nothing. */
    if (!sys_is_readable((uintptr_t)filter) || filter->len == 0 ||
        !sys_is_readable((uintptr_t)filter->filter))
        return true;
    for (size_t i = 0; i < COUNT_OF(our_calls); i++) {
        if (!spares_call(filter, our_calls[i]))
            return false;
    }
    return true;
}
