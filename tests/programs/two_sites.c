/* Keeps 32 MiB from one function, and allocates and frees 64 MiB in another, through inlined code.
 * Small enough for profilers that record every block. */
#include <stdlib.h>

#define SITE __attribute__((noinline)) static void

static void *volatile sink;

SITE keep_blocks(void)
{
    for (int i = 0; i < 1024; i++)
        sink = malloc(32768);
}

__attribute__((always_inline)) static inline void drop_pair(void)
{
    free(sink = malloc(8192));
    free(sink = malloc(8192));
}

SITE drop_blocks(void)
{
    for (int i = 0; i < 4096; i++)
        drop_pair();
}

int main(void)
{
    keep_blocks();
    drop_blocks();
    return 0;
}
