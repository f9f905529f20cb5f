/* A server's children. Each allocates KIB and keeps it.
 *   family waiting CHILDREN KIB    they all idle until stdin ends; one more never allocates
 *   family serial CHILDREN KIB     one after another, each exiting; the last allocates 64 times
 * that family killed CHILDREN KIB     the same, but each is killed family jailed CHILDREN KIB DIR
 * the same as serial, after a chroot */
#include "tests/hazards/hazard.h"

#include <stdbool.h>

static NOINLINE void fill_cache(size_t size)
{
    opaque(malloc(size));
}

static void wait_in_company(int children, size_t size)
{
    int ready[2];
    char byte;
    CHECK(pipe(ready) == 0);
    for (int i = 0; i <= children; i++) {
        if (fork() > 0)
            continue;
        if (i < children)
            fill_cache(size);
        CHECK(close(ready[1]) == 0 && read(STDIN_FILENO, &byte, 1) == 0);
        exit(0);
    }
    CHECK(close(ready[1]) == 0 && read(ready[0], &byte, 1) == 0);
    ok();
    while (wait(NULL) > 0) {
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    int children = atoi(argv[2]);
    size_t size = atol(argv[3]) * KIB;
    if (strcmp(argv[1], "waiting") == 0) {
        wait_in_company(children, size);
        return 0;
    }
    CHECK(argc == 4 || (chroot(argv[4]) == 0 && chdir("/") == 0));
    bool kills = strcmp(argv[1], "killed") == 0;
    for (int i = 1; i <= children; i++) {
        if (fork() == 0) {
            fill_cache(i == children ? 64 * size : size);
            exit(kills ? raise(SIGKILL) : 0);
        }
        CHECK(wait(NULL) > 0);
    }
    fill_cache(16 * MIB);
    return ok();
}
