/* Children made by _Fork and by the clone system call run no fork handlers. They free inherited
 * blocks and allocate while their parent does too. */
#include "hazard.h"

int main(void)
{
    for (int i = 0; i < 6; i++) {
        void *inherited = filled(4 * MIB, i);
        pid_t pid = i % 2 ? _Fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        free(inherited);
        churn(24 * MIB);
        if (pid == 0)
            _exit(3);
        expect_exit(pid, 3);
    }
    return ok();
}
