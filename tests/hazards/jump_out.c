/* A timer's handler leaves by siglongjmp, again and again, from calls that are safe to interrupt.
 * The handler is a one-shot one half of the time. What the program does afterwards must be seen. */
#include "hazard.h"
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/time.h>

static sigjmp_buf way_out;

static void leave(int signo)
{
    siglongjmp(way_out, signo);
}

int main(void)
{
    static void *held[64];
    for (int i = 0; i < COUNT(held); i++)
        held[i] = opaque(malloc(16 * MIB));
    char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    for (volatile int round = 0; round < 200; round++) {
        if (sigsetjmp(way_out, 1))
            continue;
        CHECK((round % 2 ? signal(SIGALRM, leave) : sysv_signal(SIGALRM, leave)) != SIG_ERR);
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL) == 0);
        for (int protection = 0;; protection ^= PROT_READ)
            mprotect(page, 4096, protection);
    }
    sigset_t mask;
    CHECK(sigprocmask(SIG_SETMASK, NULL, &mask) == 0 && !sigismember(&mask, SIGALRM));
    for (int i = 0; i < COUNT(held); i++)
        free(held[i]);
    held[0] = opaque(malloc(100 * MIB));
    return ok();
}
