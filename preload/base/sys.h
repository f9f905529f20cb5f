/* The library's system calls. They go straight to the kernel, so none of them sets errno, is a
 * cancellation point, or runs another library's wrapper. Failure is a negative errno.
 * A new one must be added to the list in host/sandbox.c. */
#ifndef PRELOAD_SYS_H
#define PRELOAD_SYS_H

#include "preload/base/valgrind.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

/* No page is smaller, whatever sys_page_size says. */
enum { SMALLEST_PAGE = 4096 };

/* The one door. Tests replace it to fail each call in turn. */
long sys_call(long number, long a, long b, long c, long d, long e, long f);

#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline bool sys_failed(long result)
{
    return (unsigned long)result >= (unsigned long)-4095;
}

static inline int sys_open(const char *path, int flags, int mode)
{
    return (int)SYS(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
}

static inline void sys_close(int descriptor)
{
    SYS(SYS_close, descriptor);
}

static inline bool sys_fstat(int descriptor, struct stat *status)
{
    *status = (struct stat){0};
    return SYS(SYS_newfstatat, descriptor, "", status, AT_EMPTY_PATH) == 0;
}

static inline bool sys_stat(const char *path, struct stat *status)
{
    *status = (struct stat){0};
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0;
}

static inline int sys_pid(void)
{
    return (int)SYS(SYS_getpid);
}

static inline void sys_nap(long nanoseconds)
{
    struct timespec nap = {.tv_nsec = nanoseconds};
    SYS(SYS_ppoll, NULL, 0, &nap);
}

/* The soft limit, or 0 if it cannot be had. */
static inline uint64_t sys_limit(int resource)
{
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* Asks the kernel to compare the word at `address` and then move no waiters: a read that fails
 * instead of faulting, through the one call that every sandbox allows. */
static inline bool sys_is_readable(uintptr_t address)
{
    int elsewhere = 0;
    valgrind_pause_reports();
    long result = SYS(SYS_futex, address & ~3UL, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &elsewhere, 0);
    valgrind_resume_reports();
    return result == 0 || result == -EAGAIN;
}

static inline size_t sys_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

/* That this thread may run on. */
static inline unsigned sys_processors(void)
{
    uint64_t mask[32] = {0};
    unsigned count = 0;
    SYS(SYS_sched_getaffinity, 0, sizeof mask, mask);
    for (size_t i = 0; i < sizeof mask / sizeof *mask; i++)
        count += __builtin_popcountll(mask[i]);
    return count ? count : 1;
}

/* Through libc, for its vDSO. */
static inline uint64_t sys_clock_us(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint32_t)now.tv_nsec / 1000;
}

#endif
