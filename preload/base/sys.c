#include "preload/base/sys.h"

#include "preload/base/compiler.h"

enum { CALL_LIMIT = 512 };

static uint64_t forbidden[CALL_LIMIT / 64];

int (*sys_fast_clock)(clockid_t clock, struct timespec *now);

void sys_forbid(long number)
{
    __atomic_or_fetch(&forbidden[number / 64], 1ULL << number % 64, __ATOMIC_RELAXED);
}

bool sys_is_forbidden(long number)
{
    return LOAD_RELAXED(forbidden[number / 64]) >> number % 64 & 1;
}

long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (unlikely(sys_is_forbidden(number)))
        return -EPERM;
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
#error "heapprof runs on x86-64 and aarch64"
#endif
}
