/* Exports functions with the names of zlib's and of libc's environment calls, which nothing else
 * may run, and tests for allocators and libraries that it has not loaded. */
#include "hazard.h"

#define TRAP(name)                         \
    void trap_##name(void) __asm__(#name); \
    void trap_##name(void)                 \
    {                                      \
        FAIL("someone called our " #name); \
    }

TRAP(deflate)
TRAP(deflateInit2_)
TRAP(inflate)
TRAP(crc32)
TRAP(adler32)
TRAP(setenv)
TRAP(putenv)

extern void sdallocx(void *, size_t, int) __attribute__((weak));

int main(void)
{
    churn(1024 * MIB);
    CHECK(opaque((void *)sdallocx) == NULL);
    CHECK(!dlsym(RTLD_DEFAULT, "mallocx") && !dlsym(RTLD_DEFAULT, "_Znwm"));
    CHECK(!dlsym(RTLD_DEFAULT, "_Unwind_Backtrace") && !dlsym(RTLD_DEFAULT, "zlibVersion"));
    CHECK(!dlopen("libz.so.1", RTLD_NOW | RTLD_NOLOAD) &&
          !dlopen("libm.so.6", RTLD_NOW | RTLD_NOLOAD));
    return ok();
}
