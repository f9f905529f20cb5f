/* The calls by which a host limits itself. A process needs its file open before it changes user,
 * root or namespace, and must know which system calls a sandbox would kill it for.
 * The calls that name a thread are here too, since prctl does both. */
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/sandbox.h"
#include "preload/host/thread.h"
#include "preload/record/recorder.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"

#include <linux/seccomp.h>
#include <stdarg.h>

enum { ANY_NAMESPACE = -1 };

static void before_confinement(void)
{
    struct visit visit;
    if (!profiler_enter_unless_vforked(&visit))
        return;
    recorder_prepare_for_confinement();
    profiler_leave(&visit);
    monitor_record(AT_OTHER_CALL);
}

static const struct next *before_becoming(uid_t user)
{
    if (user != (uid_t)-1 && !is_stopped() && user != (uid_t)SYS(SYS_geteuid))
        before_confinement();
    return resolved_next();
}

EXPORT int setuid(uid_t user)
{
    return before_becoming(user)->setuid(user);
}

EXPORT int seteuid(uid_t effective)
{
    return before_becoming(effective)->seteuid(effective);
}

EXPORT int setreuid(uid_t real, uid_t effective)
{
    return before_becoming(effective)->setreuid(real, effective);
}

EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    return before_becoming(effective)->setresuid(real, effective, saved);
}

EXPORT int setfsuid(uid_t user)
{
    return before_becoming(user)->setfsuid(user);
}

static const struct next *before_namespace(long flags)
{
    if (flags & (CLONE_NEWNS | CLONE_NEWUSER))
        before_confinement();
    return resolved_next();
}

EXPORT int unshare(int flags)
{
    return before_namespace(flags)->unshare(flags);
}

EXPORT int setns(int file, int flags)
{
    return before_namespace(flags ?: ANY_NAMESPACE)->setns(file, flags);
}

EXPORT int chroot(const char *path)
{
    before_confinement();
    return resolved_next()->chroot(path);
}

static void end_for_sandbox(void)
{
    struct visit visit;
    if (!profiler_enter_unless_vforked(&visit))
        return;
    recorder_note("sandbox", "The recording ends where the program installed a seccomp filter that "
                             "forbids the profiler's system calls.");
    bool is_wanted = !recorder_is_brief();
    recorder_end(ENDING_STOPPED, EPERM);
    stop_recording(is_wanted ? "the program's seccomp filter forbids recording" : NULL, NULL, 0);
    profiler_leave(&visit);
}

/* Without a filter, it is the strict mode. A filter may also just fail an open. */
static COLD void before_sandbox(bool has_filter, const struct sock_fprog *filter)
{
    if (has_filter && !sandbox_is_filter(filter))
        return;
    uint64_t calls = sandbox_inspect(has_filter ? filter : NULL);
    if (sandbox_can_spare(calls))
        before_confinement();
    else
        end_for_sandbox();
    sandbox_forbid(calls);
    lineage_hand_down_sandbox();
}

EXPORT int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);

    if (option == PR_SET_TSC && resolved_next())
        sys_fast_clock = NULL; /* which reads that counter */
    if (option == PR_SET_SECCOMP)
        before_sandbox(arguments[0] != SECCOMP_MODE_STRICT, (const void *)arguments[1]);
    int result =
        resolved_next()->prctl(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (option == PR_SET_NAME)
        threads_may_be_renamed();
    return result;
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = resolved_next()->pthread_setname_np(thread, name);
    threads_may_be_renamed();
    return error;
}

static NOINLINE void before_raw_call(long number, long a, long b, long c)
{
    if (number == SYS_setuid)
        before_becoming(a);
    else if (number == SYS_setreuid || number == SYS_setresuid)
        before_becoming(b);
    else if (number == SYS_chroot || number == SYS_pivot_root ||
             number == SYS_landlock_restrict_self)
        before_confinement();
    else if (number == SYS_unshare || number == SYS_setns)
        before_namespace(number == SYS_unshare ? a : (int)b ?: ANY_NAMESPACE);
    else if (number == SYS_prctl && a == PR_SET_SECCOMP)
        before_sandbox(b != SECCOMP_MODE_STRICT, (const void *)c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
        before_sandbox(true, (const void *)c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c)
        before_sandbox(false, NULL); /* with flags it is only libseccomp's probe, which fails */
}

/* libc has no function for seccomp, so sandboxes come through here. The parameters are spelled out,
 * as both architectures allow, to make this a tail call: a raw clone or vfork returns through it.
 */
EXPORT long forward_syscall(long number, long a, long b, long c, long d, long e,
                            long f) __asm__("syscall");

long forward_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (unlikely(number != SYS_futex))
        before_raw_call(number, a, b, c);
    long (*real)(long, long, long, long, long, long, long) = (void *)resolved_next()->syscall;
    return real(number, a, b, c, d, e, f);
}
