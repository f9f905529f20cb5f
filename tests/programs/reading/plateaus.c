/* Holds 50, 250 and 80 MiB, each for a second in which nothing is allocated or freed. */
#include <heapprof.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

static void *volatile input, *volatile work;

SITE load_input(void)
{
    input = malloc(50 << 20);
    heapprof_mark("loaded");
    sleep(1);
}

SITE solve(void)
{
    work = malloc(200 << 20);
    heapprof_mark("solving");
    sleep(1);
    free(work);
}

SITE write_out(void)
{
    work = malloc(30 << 20);
    heapprof_mark("writing");
    sleep(1);
    free(work);
}

int main(void)
{
    load_input();
    solve();
    write_out();
    free(input);
}
