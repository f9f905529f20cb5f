/* Installs a filter that kills for every call but those given, and then works.
 * Usage: sandbox self|fork|exec NUMBER... [-- VARIABLE=VALUE...]
 * The variables are those of the program that `exec` starts. */
#include "tests/hazards/hazard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
    struct sock_filter steps[256] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    char self[PATH_MAX];
    unsigned short count = 1;
    CHECK(argc > 1 && argc < COUNT(steps) / 2);
    int i = 2;
    for (; i < argc && strcmp(argv[i], "--") != 0; i++) {
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, atoi(argv[i]), 0, 1);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    self_path(self, "");
    if (argc > 2) {
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, steps}) == 0);
    }
    if (strcmp(argv[1], "exec") == 0)
        CHECK(execle(self, self, "self", (char *)NULL, i < argc ? argv + i + 1 : environ) == 0);
    int status = 0;
    if (strcmp(argv[1], "fork") == 0 && fork() > 0)
        return wait(&status) < 0 || status != 0;
    for (i = 0; i < 100000; i++)
        free(opaque(malloc(5000)));
    return ok();
}
