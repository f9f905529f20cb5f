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

/* From now on this call fails with EPERM, without being made. */
void sys_forbid(long number);
bool sys_is_forbidden(long number);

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

struct file_identity {
    uint64_t device, inode;
};

static inline struct file_identity identity_of(const struct stat *status)
{
    return (struct file_identity){status->st_dev, status->st_ino};
}

static inline bool is_same_file(const struct stat *status, struct file_identity identity)
{
    return status->st_dev == identity.device && status->st_ino == identity.inode;
}

/* A whole pread64 or pwrite64. */
static inline long sys_transfer(long call, int descriptor, uint64_t offset, const void *bytes,
                                size_t size)
{
    for (size_t done = 0; done < size;) {
        long moved = SYS(call, descriptor, (const char *)bytes + done, size - done, offset + done);
        if (moved <= 0 && moved != -EINTR)
            return moved ? moved : -EIO;
        done += moved > 0 ? moved : 0;
    }
    return 0;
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

/* Past the limit the kernel would kill the host with SIGXFSZ. */
static inline bool sys_fits_file_limit(uint64_t size)
{
    return size <= sys_limit(RLIMIT_FSIZE);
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

/* The same for a write, which changes nothing. A mapped file's page gets its place on the disk. */
static inline bool sys_is_writable(uintptr_t address)
{
    int elsewhere = 0;
    return SYS(SYS_futex, &elsewhere, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & ~3UL,
               FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static inline uint64_t signal_bit(int signal)
{
    return 1ULL << (signal - 1);
}

/* As sigprocmask, with a set of signal_bits. `previous` may be NULL. */
static inline bool sys_mask_signals(int how, uint64_t signals, uint64_t *previous)
{
    return SYS(SYS_rt_sigprocmask, how, &signals, previous, sizeof signals) == 0;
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

/* The vDSO's clock_gettime, or NULL. libc's name could lead to an interceptor, or a mock. */
extern int (*sys_fast_clock)(clockid_t clock, struct timespec *now);

static inline uint64_t sys_clock_us(clockid_t clock)
{
    struct timespec now = {0};
    if (sys_fast_clock)
        sys_fast_clock(clock, &now);
    else
        SYS(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint32_t)now.tv_nsec / 1000;
}

#endif
