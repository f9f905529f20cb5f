/* A timer's handler forks, and the child returns from it into whatever call it interrupted. */
#include "hazard.h"
#include <sys/mman.h>
#include <sys/time.h>

static volatile sig_atomic_t is_child, forks;

static void on_timer(int signo)
{
    int saved = errno, status;
    (void)signo;
    pid_t pid = forks % 2 ? fork() : _Fork();
    is_child = pid == 0;
    if (!is_child) {
        CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 5);
        if (++forks < 200)
            CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL) == 0);
    }
    errno = saved;
}

int main(void)
{
    churn(MIB);
    CHECK(signal(SIGALRM, on_timer) != SIG_ERR && raise(SIGALRM) == 0);
    while (forks < 200) {
        void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(page != MAP_FAILED && munmap(page, 4096) == 0);
        if (is_child)
            _exit(5);
    }
    if (is_child)
        _exit(5);
    return ok();
}
