/* Empties its own recording amid a flood of samples, while the library's clock is still at zero. */
#include "tests/programs/fake_clock.h"

static void flood(void)
{
    for (int i = 0; i < 1000; i++)
        free(opaque(malloc(4 * MIB)));
}

int main(void)
{
    char recording[PATH_MAX];
    snprintf(recording, sizeof recording, "%s/truncates_early.%d.heapprof", getenv("HEAPPROF_OUT"),
             getpid());
    flood();
    CHECK(truncate(recording, 0) == 0);
    flood();
    return ok();
}
