/* Takes the place of the library's one system call function, and fails call number FAIL_CALL, or
 * with FAIL_LASTING that call and every later one of its kind. Without FAIL_CALL it fails none,
 * and prints at exit how many there were. With UNMAPPABLE, no file can be mapped, and with
 * UNKNOWN_FILE_SYSTEM, no file system says what it is.
 * With SHORT_READS, a file comes a few bytes at a time, as the long ones of /proc come by the page.
 * A program that exports before_system_call hears of each one. */
#define sys_call real_sys_call
#include "preload/base/sys.c" /* NOLINT(bugprone-suspicious-include) */
#undef sys_call

#include "preload/host/environment.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHORT_READ = 24 };

static long calls, failed_kind = -1;

long sys_call(long number, long a, long b, long c, long d, long e, long f);

__attribute__((weak, visibility("default"))) void before_system_call(long number);

static long error_for(long number)
{
    switch (number) {
    case SYS_getpid:
    case SYS_getppid:
    case SYS_geteuid:
    case SYS_close:
        return 0; /* these always do their work */
    case SYS_mmap:
    case SYS_mremap:
    case SYS_madvise:
        return -ENOMEM;
    case SYS_openat:
    case SYS_fcntl:
        return -EMFILE;
    case SYS_pwrite64:
    case SYS_linkat:
    case SYS_ftruncate:
        return -ENOSPC;
    default:
        return -EIO;
    }
}

long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    const char *chosen = host_variable("FAIL_CALL");
    if (before_system_call)
        before_system_call(number);
    if (error_for(number) == 0)
        return real_sys_call(number, a, b, c, d, e, f);
    if (number == SYS_mmap && (d & MAP_SHARED) && host_variable("UNMAPPABLE"))
        return -ENODEV;
    if (number == SYS_fstatfs && host_variable("UNKNOWN_FILE_SYSTEM"))
        return -ENOSYS;
    if (number == SYS_pread64 && c > SHORT_READ && host_variable("SHORT_READS"))
        c = SHORT_READ;
    long call = 0;
    for (; chosen && *chosen; chosen++)
        call = call * 10 + (*chosen - '0');
    bool is_chosen = ++calls == call;
    if (is_chosen && host_variable("FAIL_LASTING"))
        failed_kind = number;
    return is_chosen || number == failed_kind ? error_for(number)
                                              : real_sys_call(number, a, b, c, d, e, f);
}

__attribute__((destructor)) static void report_calls(void)
{
    if (!host_variable("FAIL_CALL"))
        fprintf(stderr, "%ld\n", calls);
}
