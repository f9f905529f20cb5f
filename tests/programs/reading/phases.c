/* A run with known figures in each phase, for recording every block.
 *
 *   load     keeps 100 blocks of 10,000 bytes           then the mark "loaded"
 *   spike    holds 50 blocks of 100,000, and frees them  then the mark "calm"
 *   serve    keeps 30,000 bytes for tenant a and 70,000 for tenant b, in the thread "worker"
 *   map      maps 1 MiB
 *
 * With "wait" it then prints a line and waits for its input to close. With "kill" it churns for
 * long enough to fill several journals, and kills itself. */
#include <heapprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

static void *volatile sink;

SITE load(void)
{
    for (int i = 0; i < 100; i++)
        sink = malloc(10000);
}

SITE spike(void)
{
    static void *volatile blocks[50];
    for (int i = 0; i < 50; i++)
        blocks[i] = malloc(100000);
    for (int i = 0; i < 50; i++)
        free(blocks[i]);
}

SITE serve(const char *tenant, size_t size)
{
    heapprof_label("tenant", tenant);
    sink = malloc(size);
    heapprof_label("tenant", NULL);
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    serve("a", 30000);
    serve("b", 70000);
    return unused;
}

SITE map(void)
{
    sink = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SITE churn(void)
{
    for (int i = 0; i < 5000; i++) {
        free(sink = malloc(100));
        if (i % 100 == 0)
            usleep(3000);
    }
}

int main(int count, char **words)
{
    const char *ending = count > 1 ? words[1] : "";
    load();
    heapprof_mark("loaded");
    spike();
    heapprof_mark("calm");
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    map();
    if (strcmp(ending, "kill") == 0) {
        churn();
        raise(SIGKILL);
    }
    char byte;
    if (strcmp(ending, "wait") == 0 && write(STDOUT_FILENO, "ready\n", 6) > 0)
        return read(STDIN_FILENO, &byte, 1) < 0;
    return 0;
}
