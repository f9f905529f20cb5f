/* Sites that expect 2, 6, 30 and 200 samples at an interval of 4 KiB. The last keeps half. */
#include <stdlib.h>

static void *volatile sink;

#define SITE(name, blocks, size, keep_every)                  \
    __attribute__((noinline, noclone)) static void name(void) \
    {                                                         \
        for (int i = 1; i <= (blocks); i++) {                 \
            sink = malloc(size);                              \
            if (i % (keep_every) != 0)                        \
                free(sink);                                   \
        }                                                     \
    }

SITE(rare, 256, 32, 1000)
SITE(few, 384, 64, 1000)
SITE(near_the_interval, 48, 4096, 1000)
SITE(many, 6400, 128, 2)

int main(void)
{
    rare();
    few();
    near_the_interval();
    many();
    return 0;
}
