/* Uses up a recording's room in one way, and only then starts to leak 100 MB.
 * Usage: late_leak names|labels|stacks|shifting COUNT
 * With `shifting`, the leak too comes by ever new callers. */
#include "include/heapprof.h"
#include "tests/programs/branching.h"

static NOINLINE void serve(void)
{
    free(opaque(malloc(2 * MIB)));
    KEEP_FRAME();
}

static NOINLINE void late_leak(void)
{
    opaque(malloc(100000));
    KEEP_FRAME();
}

/* Eight plain frames, below callers that spell out a number. */
static NOINLINE void descend(uint32_t path, int levels)
{
    if (levels == 0) {
        late_leak();
    } else if (levels > 8 && path % 2) {
        descend(path / 2, levels - 1);
        __asm__ volatile("nop");
    } else {
        descend(path / 2, levels - 1);
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    for (int i = 0, count = atoi(argv[2]); i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "conn-%d", i % 100000000);
        if (strcmp(argv[1], "names") == 0)
            CHECK(pthread_setname_np(pthread_self(), name) == 0);
        else if (strcmp(argv[1], "labels") == 0)
            heapprof_label("request", name);
        else
            free(branch(i, 20, 2 * MIB));
        serve();
    }
    for (int i = 0; i < 1000; i++)
        descend(strcmp(argv[1], "shifting") == 0 ? i : 0, 20);
    return ok();
}
