/* For over a second, one thread closes and reopens a descriptor and must get the same number each
 * time, while another allocates. */
#include "hazard.h"

int main(void)
{
    static int stop;
    int first = open("/dev/null", O_RDONLY);
    pthread_t t = start(churn_until, &stop);
    for (double until = now() + 1.2; now() < until;)
        CHECK(close(first) == 0 && open("/dev/null", O_RDONLY) == first);
    STORE(stop, 1);
    join(t);
    return ok();
}
