/* Prints its parent's pid, then the name of each signal that it gets, until SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d %d\n", getppid(), getpid());
    for (int number = 0; number != SIGTERM;) {
        number = sigwaitinfo(&all, NULL);
        if (number > 0)
            printf("got %s\n", sigabbrev_np(number));
    }
    return 7;
}
