/* A month in the life of a service, on a clock of its own: it stands in for the vDSO's.
 * Each step leaks 1,000 bytes and churns through 256 stacks. On the tenth day the heap spikes by
 * 1 GiB for one step, and on the twentieth it sets a mark. Usage: month SECONDS_PER_STEP */
#include "include/heapprof.h"
#include "tests/programs/branching.h"

enum { DAY = 24 * 60 * 60, EPOCH = 1700000000 };

static long elapsed;
static void *volatile sink;

#ifdef __x86_64__
#define VDSO_CLOCK __vdso_clock_gettime
#else
#define VDSO_CLOCK __kernel_clock_gettime
#endif

int VDSO_CLOCK(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){clock == CLOCK_THREAD_CPUTIME_ID ? 0 : EPOCH + elapsed, 0};
    return 0;
}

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
    for (long step = atol(argv[1]); elapsed < 30 * DAY; elapsed += step) {
        if (elapsed == 20 * DAY)
            heapprof_mark("deploy");
        leak();
        if (elapsed == 10 * DAY)
            spike();
        for (int i = 0; i < 16; i++)
            free(branch(rand_r(&seed), 8, 500));
    }
    elapsed = 30 * DAY;
    return ok();
}
