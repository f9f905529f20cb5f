/* A month in the life of a service, on a clock of its own.
 * Each step leaks 1,000 bytes and churns through 256 stacks. On the tenth day the heap spikes by
 * 1 GiB for one step, and on the twentieth it sets a mark. Usage: month SECONDS_PER_STEP */
#include "include/heapprof.h"
#include "tests/programs/branching.h"
#include "tests/programs/fake_clock.h"

enum { DAY = 24 * 60 * 60 };

static void *volatile sink;

static NOINLINE void leak(void)
{
    sink = malloc(1000);
}

static NOINLINE void spike(void)
{
    free(opaque(malloc(1024 * MIB)));
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    unsigned seed = 1;
    CHECK(argc > 1);
    for (long step = atol(argv[1]); fake_seconds < 30 * DAY; fake_seconds += step) {
        if (fake_seconds == 20 * DAY)
            heapprof_mark("deploy");
        leak();
        if (fake_seconds == 10 * DAY)
            spike();
        for (int i = 0; i < 16; i++)
            free(branch(rand_r(&seed), 8, 500));
    }
    fake_seconds = 30 * DAY;
    return ok();
}
