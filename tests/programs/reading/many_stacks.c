/* Usage: many_stacks COUNT [ROUNDS]
 * Keeps 100 bytes from each of COUNT different stacks, 20 calls deep. Each later round allocates
 * and frees as much again, 20 ms after the one before. */
#include <stdlib.h>
#include <unistd.h>

#define STEP __attribute__((noinline, noclone)) static void

static void *volatile sink;

STEP right(long bits, int depth);

STEP left(long bits, int depth)
{
    if (depth == 0)
        sink = malloc(100);
    else
        (bits & 1 ? right : left)(bits >> 1, depth - 1);
    __asm__ volatile("");
}

STEP right(long bits, int depth)
{
    if (depth == 0)
        sink = calloc(1, 100);
    else
        (bits & 1 ? right : left)(bits >> 1, depth - 1);
    __asm__ volatile("");
}

int main(int count, char **words)
{
    long stacks = count > 1 ? atol(words[1]) : 1, rounds = count > 2 ? atol(words[2]) : 1;
    for (long round = 0; round < rounds; round++) {
        for (long i = 0; i < stacks; i++) {
            left(i, 20);
            if (round > 0)
                free(sink);
        }
        usleep(20000);
    }
    return 0;
}
