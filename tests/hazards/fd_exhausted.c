/* Uses up its descriptors and allocates, also in a child. It must get nearly all of them. */
#include "hazard.h"
#include <sys/resource.h>

int main(void)
{
    enum { LIMIT = 300 };
    int opened = 0;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    CHECK(errno == EMFILE && opened > LIMIT - 20);
    churn(1024 * MIB);
    pid_t pid = fork();
    if (pid == 0) {
        churn(32 * MIB);
        exit(0);
    }
    expect_exit(pid, 0);
    return ok();
}
