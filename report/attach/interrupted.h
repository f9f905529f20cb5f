/* Stopping a thread interrupts its system call. The kernel makes most of them again, unseen, and
 * this does the same for the rest: those that would fail with EINTR, and transfers that would end
 * short. A handler that runs meanwhile still interrupts them. */
#ifndef ATTACH_INTERRUPTED_H
#define ATTACH_INTERRUPTED_H

#include "report/attach/host.h"

#include <sys/user.h>

/* What the kernel leaves in rax for a system call that it will make again. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR = 513, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

enum { SYSCALL_SIZE = 2 };

static inline bool is_in_restartable_call(const struct user_regs_struct *registers)
{
    long result = (long)registers->rax;
    return (long)registers->orig_rax >= 0 && result <= -ERESTARTSYS &&
           result >= -ERESTART_RESTARTBLOCK;
}

/* A thread that is in epoll_wait with a time-out, which would otherwise begin again. */
struct timed_wait {
    pid_t thread;
    long switches; /* so far, by which to know that it is still the same wait */
    double since;  /* in monotonic_seconds() */
};

typedef ARRAY(struct timed_wait) timed_waits;

/* Before any thread is stopped. */
timed_waits find_timed_waits(const struct host *host);

/* These change the registers, here and in the thread. `avoids_restart_call` is for a process whose
 * seccomp filter might kill it for restart_syscall. */
void mend_after_stop(const struct host *host, const timed_waits *waits, pid_t thread,
                     struct user_regs_struct *registers);
void mend_before_running(const struct host *host, bool avoids_restart_call, pid_t thread,
                         struct user_regs_struct *registers);

#endif
