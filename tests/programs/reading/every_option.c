/* A run in which every selector has something to choose: for two seconds the main thread and the
 * thread "worker" each leak, with a spike in the middle that is the peak. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { STEPS = 200, BLOCK = 256 << 10, SPIKE = 200 << 20 };

static void *volatile sink;

SITE leak_in_main(void)
{
    sink = malloc(BLOCK);
}

SITE leak_in_worker(void)
{
    sink = malloc(BLOCK / 2);
}

SITE spike(void)
{
    void *volatile block = malloc(SPIKE);
    usleep(100000);
    free(block);
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < STEPS; i++, usleep(10000))
        leak_in_worker();
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    for (int i = 0; i < STEPS; i++, usleep(10000)) {
        leak_in_main();
        if (i == STEPS / 2)
            spike();
    }
    return pthread_join(worker, NULL);
}
