/* There is no pending dlerror at the start, and a pending one survives allocations. */
#include "hazard.h"

int main(void)
{
    CHECK(dlerror() == NULL);
    CHECK(dlopen("/nonexistent/library.so", RTLD_NOW) == NULL);
    churn(64 * MIB);
    const char *error = dlerror();
    CHECK(error && strstr(error, "/nonexistent/library.so"));
    churn(16 * MIB);
    CHECK(dlerror() == NULL);
    return ok();
}
