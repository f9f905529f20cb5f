/* Allocates from two sites in turn, until its input closes. At every instant `first` has allocated
 * as many blocks as `second`, or one more, and at most one block is live. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

static void *volatile sink;

SITE first(void)
{
    free(sink = malloc(100));
    sink = NULL;
}

SITE second(void)
{
    free(sink = malloc(300));
    sink = NULL;
}

int main(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (long round = 0; poll(&input, 1, 0) == 0; round++) {
        for (int i = 0; i < 1000; i++) {
            first();
            second();
        }
        if (round == 0 && write(STDOUT_FILENO, "ready\n", 6) < 0)
            return 1;
    }
    return 0;
}
