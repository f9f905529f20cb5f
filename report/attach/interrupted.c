#include "report/attach/interrupted.h"

#include "report/base/terminal.h"
#include "report/input/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { RED_ZONE = 128, PROCESSOR_FIELD = 39 };

/* The rest of a transfer is made from here, in the process's spare code, over a resumption. */
static const uint8_t RESUME[] = {
    0x0f, 0x05,                                      /* syscall */
    0x48, 0x85, 0xc0, 0x79, 0x02,     0x31, 0xc0,    /* if (rax < 0) rax = 0 */
    0x59, 0x48, 0x01, 0xc8,                          /* pop %rcx; add %rcx, %rax */
    0x5e, 0x5a, 0x59,                                /* pop %rsi; pop %rdx; pop %rcx */
    0x48, 0x8d, 0xa4, 0x24, RED_ZONE, 0,    0,    0, /* lea 128(%rsp), %rsp */
    0xff, 0xe1,                                      /* jmp *%rcx */
};

struct resumption {
    uint64_t done, bytes, size, return_address;
};

static bool is_epoll(long call)
{
    return call == SYS_epoll_wait || call == SYS_epoll_pwait;
}

static double number_after(long id, const char *file, const char *key, int base)
{
    struct contents text = proc_read(id, file);
    const char *line = text.bytes ? strstr(text.bytes, key) : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    double number = !colon ? NAN
                    : base ? (double)strtol(colon + 1, NULL, base)
                           : strtod(colon + 1, NULL);
    free(text.bytes);
    return number;
}

/* The scheduler notes when a thread last ran, in milliseconds on a clock of that processor's own.
 * So this process goes there to read the time. NAN if it cannot be had. */
static double seconds_asleep(pid_t thread)
{
    cpu_set_t before, there;
    CPU_ZERO(&there);
    CPU_SET(proc_stat_number(thread, PROCESSOR_FIELD), &there);
    if (sched_getaffinity(0, sizeof before, &before) != 0 ||
        sched_setaffinity(0, sizeof there, &there) != 0)
        return NAN;
    double now = number_after(getpid(), "sched", "\nse.exec_start", 0);
    sched_setaffinity(0, sizeof before, &before);
    return (now - number_after(thread, "sched", "\nse.exec_start", 0)) / 1000;
}

timed_waits find_timed_waits(const struct host *host)
{
    timed_waits waits = {0};
    id_list threads = proc_threads(host->pid);
    array_each(thread, &threads) {
        struct contents call = proc_read(*thread, "syscall");
        if (call.bytes && is_epoll(strtol(call.bytes, NULL, 10))) {
            long switches = proc_status_number(*thread, "voluntary_ctxt_switches");
            double asleep = seconds_asleep(*thread);
            if (asleep > 0)
                array_push(&waits,
                           (struct timed_wait){*thread, switches, monotonic_seconds() - asleep});
        }
        free(call.bytes);
    }
    array_free(&threads);
    return waits;
}

/* Only in libc is the register sure to be loaded afresh for the next call. */
static void shorten_time_out(const struct host *host, const timed_waits *waits, pid_t thread,
                             struct user_regs_struct *registers)
{
    int time_out = (int)registers->r10;
    array_each(wait, waits) {
        if (wait->thread == thread && time_out > 0 &&
            host_module_at(host, registers->rip) == host->libc &&
            proc_status_number(thread, "voluntary_ctxt_switches") == wait->switches + 1)
            registers->r10 =
                (uint64_t)fmax(0, ceil(time_out - (monotonic_seconds() - wait->since) * 1000));
    }
}

/* Back to the short transfer that it was, so that its stack can be unwound. */
static bool undo_resumption(const struct host *host, struct user_regs_struct *registers)
{
    struct resumption saved;
    if (registers->rip != host->spare_code + SYSCALL_SIZE ||
        !host_read(host, registers->rsp, &saved, sizeof saved))
        return false;
    registers->rax = saved.done + ((long)registers->rax > 0 ? registers->rax : 0);
    registers->rsi = saved.bytes;
    registers->rdx = saved.size;
    registers->rip = saved.return_address;
    registers->rsp += sizeof saved + RED_ZONE;
    return true;
}

/* signal(7) lists the calls that any stop makes fail: epoll_wait, sigtimedwait, semop, and those on
 * sockets with time-outs. */
void mend_after_stop(const struct host *host, const timed_waits *waits, pid_t thread,
                     struct user_regs_struct *registers)
{
    long call = (long)registers->orig_rax;
    if (call < 0)
        return;
    if (!undo_resumption(host, registers)) {
        if (call == SYS_close || (long)registers->rax != -EINTR)
            return;
        registers->rax = -ERESTARTNOHAND;
        if (is_epoll(call))
            shorten_time_out(host, waits, thread, registers);
    }
    ptrace(PTRACE_SETREGS, thread, 0, registers);
}

static bool would_have_gone_on(pid_t thread, const struct user_regs_struct *registers)
{
    long call = (long)registers->orig_rax, flags = call == SYS_write ? 0 : (long)registers->r10;
    bool wants_all = call == SYS_write || call == SYS_sendto ||
                     (call == SYS_recvfrom && (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL);
    if (!wants_all || flags & MSG_DONTWAIT || (long)registers->rax <= 0 ||
        registers->rax >= registers->rdx)
        return false;
    char name[32];
    struct stat status;
    snprintf(name, sizeof name, "fd/%d", (int)registers->rdi);
    if (stat(proc_path(thread, name).text, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return false;
    /* A datagram is all that there is, however short. */
    char protocol[32] = "";
    getxattr(proc_path(thread, name).text, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (call == SYS_recvfrom && strncmp(protocol, "TCP", 3) != 0 &&
        strcmp(protocol, "UNIX-STREAM") != 0)
        return false;
    snprintf(name, sizeof name, "fdinfo/%d", (int)registers->rdi);
    double mode = number_after(thread, name, "\nflags", 8);
    return !isnan(mode) && !((long)mode & O_NONBLOCK);
}

static bool resume_transfer(const struct host *host, struct user_regs_struct *registers)
{
    struct resumption saved = {registers->rax, registers->rsi, registers->rdx, registers->rip};
    uint64_t top = registers->rsp - RED_ZONE - sizeof saved;
    if (!host->spare_code || !host_write(host, host->spare_code, RESUME, sizeof RESUME) ||
        !host_write(host, top, &saved, sizeof saved))
        return false;
    registers->rsp = top;
    registers->rsi += saved.done;
    registers->rdx -= saved.done;
    registers->rip = host->spare_code + SYSCALL_SIZE;
    return true;
}

void mend_before_running(const struct host *host, bool avoids_restart_call, pid_t thread,
                         struct user_regs_struct *registers)
{
    long call = (long)registers->orig_rax;
    if ((avoids_restart_call && call >= 0 && call != SYS_restart_syscall &&
         (long)registers->rax == -ERESTART_RESTARTBLOCK) ||
        (would_have_gone_on(thread, registers) && resume_transfer(host, registers))) {
        registers->rax = -ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, thread, 0, registers);
    }
}
