/* For over a second, one thread closes and reopens a descriptor and must get the same number each
 * time, while another allocates. */
#include "hazard.h"

static int stop;

static void *reopen(void *arg)
{
    int first = open("/dev/null", O_RDONLY);
    for (double until = now() + 1.2; now() < until;)
        CHECK(close(first) == 0 && open("/dev/null", O_RDONLY) == first);
    STORE(stop, 1);
    return arg;
}

int main(void)
{
    /* The first thread allocates, because glibc opens a file when it trims another's heap. */
    pthread_t t = start(reopen, NULL);
    churn_until(&stop);
    join(t);
    return ok();
}
