/* Holds a steady heap and a growing one. Grows until a line comes on stdin, idles until another,
 * then touches 256 MiB without allocating, and exits with status 3 at the end of its input. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { MIB = 1 << 20 };

static void *volatile sink;
static volatile char untouched[256 * MIB];

SITE hold_table(void)
{
    sink = malloc(900 * MIB);
}

SITE grow_queue(void)
{
    sink = malloc(MIB / 8);
}

SITE churn_buffers(void)
{
    free(sink = malloc(64 * MIB));
}

int main(void)
{
    char line[16];
    hold_table();
    for (int i = 0; poll(&(struct pollfd){.events = POLLIN}, 1, 20) == 0; i++) {
        if (i < 6000)
            grow_queue();
        churn_buffers();
    }
    if (!fgets(line, sizeof line, stdin) || puts("idle") < 0 || fflush(stdout) != 0 ||
        !fgets(line, sizeof line, stdin))
        return 3;
    for (size_t i = 0; i < sizeof untouched; i += 4096)
        untouched[i] = 1;
    while (fgets(line, sizeof line, stdin))
        ;
    return 3;
}
