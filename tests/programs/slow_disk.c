/* Under libfailing.so. While the main thread's first block is held up on its way to the disk,
 * another thread allocates. The process is killed that many system calls later.
 * Usage: slow_disk CALLS */
#include "tests/hazards/hazard.h"

#include <sys/syscall.h>

enum { BLOCKS_MEANWHILE = 40 };

static enum { STARTING, ARMED, HELD_UP, GOING_ON } phase;
static long calls_left;

void before_system_call(long number);

void before_system_call(long number)
{
    if (LOAD(phase) == ARMED && number == SYS_pwrite64) {
        STORE(phase, HELD_UP);
        while (LOAD(phase) == HELD_UP)
            sched_yield();
    }
    if (LOAD(phase) == GOING_ON && calls_left-- == 0)
        kill(getpid(), SIGKILL);
}

static NOINLINE void *allocate_meanwhile(void *unused)
{
    while (LOAD(phase) != HELD_UP)
        sched_yield();
    for (int i = 0; i < BLOCKS_MEANWHILE; i++)
        opaque(malloc(1000));
    STORE(phase, GOING_ON);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2 && pthread_create(&thread, NULL, allocate_meanwhile, NULL) == 0);
    calls_left = strtol(argv[1], NULL, 10);
    /* By then the file has grown to hold a whole journal, and only blocks are written. */
    for (int i = 0;; i++) {
        free(opaque(malloc(24)));
        if (i == 1000)
            STORE(phase, ARMED);
    }
}
