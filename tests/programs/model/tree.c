/* A tree of processes that take turns. Each argument is a step, ACTOR:VERB:SITE:AMOUNT.
 *   k  keeps AMOUNT bytes at SITE     r  releases all that it keeps there
 *   f  forks the actor SITE           x  exits           d  dies of SIGKILL
 * The actors that are left say "done" and wait until descriptor 3 is closed at its other end. */
#include <heapprof.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SITES = 3, MOST_STEPS = 256 };

static void *kept[SITES][MOST_STEPS];

#define SITE(number)                                                                  \
    __attribute__((noinline, noclone)) static void site_##number(int step, long size) \
    {                                                                                 \
        kept[number][step] = malloc(size);                                            \
    }
SITE(0)
SITE(1)
SITE(2)

struct shared {
    atomic_int turn, leaving;
};

/* Until it is gone, or a zombie, which has no program any more. */
static void await_leaver(const struct shared *shared)
{
    char path[32], target[1];
    snprintf(path, sizeof path, "/proc/%d/exe", shared->leaving);
    while (shared->leaving && readlink(path, target, sizeof target) > 0)
        usleep(500);
}

int main(int argc, char **argv)
{
    static void (*const sites[SITES])(int, long) = {site_0, site_1, site_2};
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    long self = 0;
    for (int step = 1; step <= argc; step++) {
        char *rest = argv[step];
        long actor = step < argc ? strtol(rest, &rest, 10) : self;
        if (actor != self)
            continue;
        while (shared->turn < step - 1)
            usleep(500);
        await_leaver(shared);
        if (step == argc)
            break;
        char verb = rest[1];
        long site = strtol(rest + 3, &rest, 10), amount = strtol(rest + 1, NULL, 10);
        if (verb == 'f' && fork() == 0) {
            self = site;
            memset(kept, 0, sizeof kept);
            continue;
        }
        if (verb == 'k')
            sites[site](step, amount);
        for (int i = 0; verb == 'r' && i < step; i++) {
            free(kept[site][i]);
            kept[site][i] = NULL;
        }
        /* Each step has a tick of its own, and an ending is kept only to 10 ms. */
        heapprof_mark("step");
        usleep(verb == 'x' ? 12000 : 2000);
        if (verb == 'x' || verb == 'd')
            shared->leaving = getpid();
        shared->turn = step;
        if (verb == 'x')
            exit(0);
        if (verb == 'd')
            raise(SIGKILL);
    }
    char byte;
    return write(STDOUT_FILENO, "done\n", 5) < 0 || read(3, &byte, 1) < 0;
}
