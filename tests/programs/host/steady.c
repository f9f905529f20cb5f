/* Allocates on two threads until stdin ends: at a service's pace, or flat out, and then perhaps
 * with all signals blocked. Usage: steady [fast|blocked] */
#include "tests/hazards/hazard.h"

static int stop, is_fast;

static void *serve(void *unused)
{
    while (!LOAD(stop)) {
        free(opaque(malloc(4 * MIB)));
        if (!is_fast)
            nap_us(1000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    sigset_t all;
    is_fast = argc > 1;
    CHECK(sigfillset(&all) == 0);
    CHECK(!is_fast || strcmp(argv[1], "blocked") != 0 || sigprocmask(SIG_BLOCK, &all, NULL) == 0);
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
