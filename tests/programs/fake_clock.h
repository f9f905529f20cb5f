/* Gives the library a clock that the program sets. Link with -rdynamic. */
#ifndef FAKE_CLOCK_H
#define FAKE_CLOCK_H

#include "tests/hazards/hazard.h"

#ifdef __x86_64__
#define VDSO_CLOCK __vdso_clock_gettime
#else
#define VDSO_CLOCK __kernel_clock_gettime
#endif

static volatile long fake_seconds;

int VDSO_CLOCK(clockid_t clock, struct timespec *time)
{
    enum { EPOCH = 1700000000 };
    *time = (struct timespec){clock == CLOCK_THREAD_CPUTIME_ID ? 0 : EPOCH + fake_seconds, 0};
    return 0;
}

#endif
