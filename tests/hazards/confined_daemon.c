/* A worker forks, changes its root and user (when root), closes every descriptor, and only then
 * does its work, which is more than fits in the start of a recording. */
#include "hazard.h"

int main(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(setsid() > 0);
        if (geteuid() == 0) {
            CHECK(chroot("/dev") == 0 || errno == EPERM);
            CHECK(chdir("/") == 0 && (setuid(65534) == 0 || errno == EINVAL || errno == EPERM));
        }
        closefrom(3);
        churn(2048 * MIB);
        _exit(0);
    }
    expect_exit(pid, 0);
    return ok();
}
