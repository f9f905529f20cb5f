/* Children install seccomp filters that kill them for a call that they never make themselves, and
 * go on allocating. */
#include "hazard.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static void forbid(unsigned call, int by_prctl)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(steps), steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK((by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                    : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
}

int main(void)
{
    unsigned calls[] = {SYS_openat, SYS_pwrite64, SYS_futex, SYS_getpid, SYS_prlimit64, SYS_execve};
    for (int i = 0; i < COUNT(calls); i++) {
        pid_t pid = fork();
        if (pid == 0) {
            forbid(calls[i], i % 2);
            churn(256 * MIB);
            exit(0);
        }
        expect_exit(pid, 0);
    }
    return ok();
}
