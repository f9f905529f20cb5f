/* Forbids itself the processor's cycle counter, as some sandboxes do, and allocates. */
#include "hazard.h"
#include <sys/prctl.h>

int main(void)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0 || errno == EINVAL);
    churn(64 * MIB);
    return ok();
}
