/* Allocates once on each of 2^16 different stacks. */
#include <stdlib.h>

void *volatile kept;

static __attribute__((noinline)) void descend(int depth)
{
    if (depth == 0) {
        kept = malloc(8);
        return;
    }
    descend(depth - 1);
    kept = NULL;
    descend(depth - 1);
    kept = NULL;
}

int main(void)
{
    descend(16);
    return 0;
}
