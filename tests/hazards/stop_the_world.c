/* Suspends its threads with a signal wherever they are, as a garbage collector does, and maps and
 * unmaps memory while they are stopped. */
#include "hazard.h"
#include <sys/mman.h>

static int stop, world_is_stopped, parked;

static void park(int signo)
{
    int saved = errno;
    (void)signo;
    BUMP(parked);
    while (LOAD(world_is_stopped))
        nap_us(100);
    __atomic_sub_fetch(&parked, 1, __ATOMIC_SEQ_CST);
    errno = saved;
}

int main(void)
{
    struct sigaction action = {.sa_handler = park, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    pthread_t t[] = {start(churn_until, &stop), start(churn_until, &stop)};
    for (double until = now() + 0.5; now() < until;) {
        STORE(world_is_stopped, 1);
        for (int i = 0; i < COUNT(t); i++)
            CHECK(pthread_kill(t[i], SIGUSR1) == 0);
        while (LOAD(parked) < COUNT(t))
            nap_us(100);
        void *area = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(area != MAP_FAILED && munmap(area, MIB) == 0);
        STORE(world_is_stopped, 0);
        while (LOAD(parked) > 0)
            nap_us(100);
    }
    STORE(stop, 1);
    for (int i = 0; i < COUNT(t); i++)
        join(t[i]);
    return ok();
}
