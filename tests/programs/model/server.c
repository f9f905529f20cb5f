/* A pre-fork server. Usage: server WORKERS CACHE_MIB TICKS LEAK_KIB [REPLACEMENTS]
 * The master loads 40 MiB. Each worker fills a cache, serves for TICKS of 20 ms, leaks LEAK_KIB in
 * each, and exits. With no workers, the master serves. With 0 TICKS, each says so and idles. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { KIB = 1024, MIB = KIB * KIB };

static void *volatile sink;

SITE load_config(void)
{
    sink = malloc(40 * MIB);
}

SITE fill_cache(long mib)
{
    sink = malloc(mib * MIB);
}

SITE remember_session(long kib)
{
    sink = memset(malloc(kib * KIB), 1, kib * KIB);
}

static void serve(char **argv)
{
    long ticks = atol(argv[3]), leak = atol(argv[4]);
    fill_cache(atol(argv[2]));
    if (ticks == 0 && write(STDOUT_FILENO, "idle\n", 5) > 0)
        pause();
    for (long tick = 0; tick < ticks; tick++) {
        if (leak > 0)
            remember_session(leak);
        usleep(20000);
    }
    exit(0);
}

int main(int argc, char **argv)
{
    long workers = atol(argv[1]), replacements = argc > 5 ? atol(argv[5]) : 0;
    load_config();
    if (workers == 0)
        serve(argv);
    for (long i = 0; i < workers + replacements; i++) {
        if (i >= workers)
            wait(NULL);
        if (fork() == 0)
            serve(argv);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
