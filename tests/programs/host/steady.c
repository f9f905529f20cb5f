/* Allocates at a service's pace, on two threads, until stdin ends. */
#include "tests/hazards/hazard.h"

static int stop;

static void *serve(void *unused)
{
    for (; !LOAD(stop); nap_us(1000))
        free(opaque(malloc(4 * MIB)));
    return unused;
}

int main(void)
{
    char byte;
    pthread_t threads[] = {start(serve, NULL), start(serve, NULL)};
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
    STORE(stop, 1);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
    pid_t pid = fork();
    if (pid == 0) {
        opaque(malloc(32 * MIB));
        exit(0);
    }
    expect_exit(pid, 0);
    return ok();
}
