/* A pre-fork server. Usage: server WORKERS CACHE_MIB TICKS LEAK_KIB [REPLACEMENTS [LAST_TICKS]]
 * The master loads 40 MiB. Each worker fills a cache, serves for TICKS of 20 ms, leaks LEAK_KIB in
 * each, and exits. With no workers, the master serves. With 0 TICKS, each says so and idles.
 * With LAST_TICKS, the last one does that after so many. */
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

static void serve(char **argv, const char *last_ticks)
{
    long ticks = atol(last_ticks ?: argv[3]), leak = atol(argv[4]);
    fill_cache(atol(argv[2]));
    for (long tick = 0; tick < ticks; tick++) {
        if (leak > 0)
            remember_session(leak);
        usleep(20000);
    }
    if ((ticks == 0 || last_ticks) && write(STDOUT_FILENO, "idle\n", 5) > 0)
        pause();
    exit(0);
}

int main(int argc, char **argv)
{
    long workers = atol(argv[1]), replacements = argc > 5 ? atol(argv[5]) : 0;
    const char *last_ticks = argc > 6 ? argv[6] : NULL;
    load_config();
    if (workers == 0)
        serve(argv, last_ticks);
    for (long i = 0; i < workers + replacements; i++) {
        if (i >= workers)
            wait(NULL);
        if (fork() == 0)
            serve(argv, i == workers + replacements - 1 ? last_ticks : NULL);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
