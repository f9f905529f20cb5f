/* Loads 3 MB, marks "loaded", takes and frees 8 MB, and keeps 1 MB more for each line of input. */
#include <heapprof.h>
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;

static __attribute__((noinline)) void load(void)
{
    kept = malloc(3000000);
}

static __attribute__((noinline)) void burst(void)
{
    kept = malloc(8000000);
    free(kept);
    kept = NULL;
}

static __attribute__((noinline)) void grow(void)
{
    kept = malloc(1000000);
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    setvbuf(stdin, NULL, _IONBF, 0);
    load();
    heapprof_mark("loaded");
    burst();
    puts("ready");
    while (getchar() != EOF) {
        grow();
        puts("grown");
    }
    return 0;
}
