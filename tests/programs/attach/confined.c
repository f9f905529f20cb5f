/* Sleeps and allocates under a seccomp filter that kills for the system calls whose numbers it is
 * given, until its input ends. */
#include "tests/hazards/hazard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>

int main(int count, char **arguments)
{
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)}, *step = steps + 1;
    for (int i = 1; i < count && i < 30; i++) {
        *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                               strtol(arguments[i], NULL, 10), 0, 1);
        *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    }
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){step - steps, steps}) ==
          0);
    fputs("ready\n", stderr);
    for (int ready = 0; !ready;) {
        CHECK((ready = poll(&(struct pollfd){0, POLLIN, 0}, 1, 50)) >= 0);
        churn(MIB);
    }
    return ok();
}
