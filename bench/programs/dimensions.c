/* Usage: dimensions STACKS DEPTH TICKS PROCESSES
 * Makes recordings that are large in one way at a time. Each process has stacks of its own, leaks
 * on all of them for just over a second, and ends each tick with a mark. */
#include <heapprof.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline, noclone)) static void

enum { RUN_US = 1200 * 1000, BYTES = 4 << 20 };

static void *volatile sink;
static size_t block_size;

STEP right(long bits, long depth);

STEP left(long bits, long depth)
{
    if (depth == 0)
        sink = malloc(block_size);
    else
        (bits & 1 ? right : left)(bits >> 1, depth - 1);
    __asm__ volatile("");
}

STEP right(long bits, long depth)
{
    if (depth == 0)
        sink = calloc(1, block_size);
    else
        (bits & 1 ? right : left)(bits >> 1, depth - 1);
    __asm__ volatile("");
}

int main(int count, char **words)
{
    if (count != 5)
        return 2;
    long stacks = atol(words[1]), depth = atol(words[2]), ticks = atol(words[3]);
    long process = atol(words[4]) - 1;
    while (process > 0 && fork() != 0)
        process--;
    block_size = 1 + BYTES / stacks / ticks;
    for (long tick = 0; tick < ticks; tick++) {
        for (long i = 0; i < stacks; i++)
            left(process * stacks + i, depth);
        heapprof_mark("tick");
        usleep(RUN_US / ticks);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
