/* Allocates what each line of its input asks for, and then prints "done".
 *   keep N     N KiB that stay, in keep()
 *   churn N    N KiB that are freed at once, in churn()
 *   release    frees all that keep() has
 *   spread N   1 KiB that stays from each of N different stacks, in spread()
 *   deep N     1 KiB that stays, N calls down, in deep() */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { KIB = 1024, MOST_KEPT = 100000, SPREAD_BITS = 16 };

static void *volatile sink;
static void *kept[MOST_KEPT];
static long kept_count;

SITE keep(long count)
{
    while (count-- > 0 && kept_count < MOST_KEPT)
        kept[kept_count++] = malloc(KIB);
}

SITE churn(long count)
{
    while (count-- > 0)
        free(sink = malloc(KIB));
}

SITE spread(long route, int bits);

SITE left(long route, int bits)
{
    spread(route, bits);
    sink = NULL;
}

SITE right(long route, int bits)
{
    spread(route, bits);
    sink = kept;
}

SITE spread(long route, int bits)
{
    if (bits == 0)
        sink = malloc(KIB);
    else
        (route % 2 ? left : right)(route / 2, bits - 1);
    sink = NULL;
}

SITE deep(long calls)
{
    if (calls > 0)
        deep(calls - 1);
    else
        sink = malloc(KIB);
    sink = NULL;
}

int main(void)
{
    /* So that stdio allocates nothing. */
    static char buffer[BUFSIZ];
    setvbuf(stdin, buffer, _IOLBF, sizeof buffer);
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        long count = strtol(line + strcspn(line, " "), NULL, 10);
        if (strncmp(line, "keep", 4) == 0)
            keep(count);
        if (strncmp(line, "churn", 5) == 0)
            churn(count);
        if (strncmp(line, "deep", 4) == 0)
            deep(count);
        while (strncmp(line, "release", 7) == 0 && kept_count > 0)
            free(kept[--kept_count]);
        while (strncmp(line, "spread", 6) == 0 && count-- > 0)
            spread(count, SPREAD_BITS);
        if (write(STDOUT_FILENO, "done\n", 5) != 5)
            return 1;
    }
    return 0;
}
