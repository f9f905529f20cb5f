/* A fast timer interrupts allocations. Its handler maps memory and forks; at last it ends the
 * process, from inside whatever it interrupted. */
#include "hazard.h"
#include <sys/mman.h>
#include <sys/time.h>

static void on_timer(int signo)
{
    static int calls;
    int saved = errno, status;
    (void)signo;
    void *area = mmap(NULL, 64 * KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && munmap(area, 64 * KIB) == 0);
    if (++calls % 20 == 0) {
        pid_t pid = fork();
        if (pid == 0)
            _exit(6);
        CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 6);
    }
    if (calls == 500)
        exit(ok());
    errno = saved;
}

int main(void)
{
    static int never;
    struct itimerval often = {{0, 400}, {0, 400}};
    churn(16 * MIB);
    CHECK(signal(SIGALRM, on_timer) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    churn_until(&never);
    FAIL("the timer never ended the process");
}
