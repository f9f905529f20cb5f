/* Numerical programs trap on floating-point exceptions and test the flags. malloc must raise none.
 * Flags: -lm */
#include "hazard.h"
#include <fenv.h>

int main(void)
{
    CHECK(fesetround(FE_UPWARD) == 0 && feclearexcept(FE_ALL_EXCEPT) == 0);
    churn(64 * MIB);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD);
    int trapping = feenableexcept(FE_ALL_EXCEPT) == -1 ? 0 : FE_ALL_EXCEPT;
    churn(64 * MIB);
    CHECK(fegetexcept() == trapping);
    return ok();
}
