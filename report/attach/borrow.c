#include "report/attach/borrow.h"

#include "report/attach/stub.h"
#include "report/base/terminal.h"

#include <cpuid.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

/* A call that takes this long without a system call is spinning on a stopped thread's lock. */
static const double SPIN_SECONDS = 0.25;

/* One that takes this long waits for a thread that a collector has parked, until this one too has
 * taken the collector's signal. */
static const double DEADLOCK_SECONDS = 3;
static const double GIVE_UP_SECONDS = 20;

static size_t code_size(void)
{
    return (uintptr_t)stub_data - (uintptr_t)stub_start;
}

static size_t whole_size(void)
{
    return code_size() + sizeof(struct stub_data);
}

static uint64_t address_of(const struct borrowing *borrowing, const uint8_t *label)
{
    return borrowing->stub + ((uintptr_t)label - (uintptr_t)stub_start);
}

/* Blocking a fault would make the kernel forget the program's handler for it. */
static uint64_t all_but_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL,
                                 SIGTRAP, SIGSYS, SIGKILL, SIGSTOP};
    uint64_t mask = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        mask &= ~(1ULL << (faults[i] - 1));
    return mask;
}

/* A stub that a command left as it died may still have its thread. */
static bool is_in_use(struct borrowing *borrowing, uint64_t place)
{
    struct stub_data data;
    memcpy(&data, borrowing->displaced + code_size(), sizeof data);
    if (memcmp(borrowing->displaced, stub_start, code_size()) != 0)
        return false;
    const struct held_thread *thread = threads_find(borrowing->threads, (pid_t)data.thread);
    uint64_t mask = 0;
    return thread && (thread->registers.rip - place < code_size() ||
                      (ptrace(PTRACE_GETSIGMASK, thread->id, sizeof mask, &mask) == 0 &&
                       mask == data.blocked_signals && mask != data.signal_mask));
}

static bool find_place(struct borrowing *borrowing, struct error *error)
{
    const struct host *host = borrowing->threads->host;
    borrowing->stub = host->spare_code + SPARE_CODE_FOR_TRANSFERS;
    if (!host->spare_code || whole_size() > sizeof borrowing->displaced)
        return fail(error, "%s has no spare bytes in its code for a call to be made from",
                    host->name);
    if (!host_read(host, borrowing->stub, borrowing->displaced, whole_size()))
        return host_is_gone(host, error);
    return !is_in_use(borrowing, borrowing->stub) ||
           fail_with_hint(error, "Try again once the process is running.",
                          "%s is still finishing a call for an earlier heapprof", host->name);
}

/* What the kernel would have done with an interrupted system call, had no handler run. */
static struct user_regs_struct wound_back(struct user_regs_struct registers, bool avoids_restart)
{
    if (!is_in_restartable_call(&registers))
        return registers;
    registers.rax = (long)registers.rax == -ERESTART_RESTARTBLOCK && !avoids_restart
                        ? SYS_restart_syscall
                        : registers.orig_rax;
    registers.rip -= SYSCALL_SIZE;
    return registers;
}

static bool waits_for_another(const struct user_regs_struct *registers)
{
    long call = (long)registers->orig_rax, operation = (long)registers->rsi & FUTEX_CMD_MASK;
    return call == SYS_sched_yield || call == SYS_nanosleep || call == SYS_clock_nanosleep ||
           (call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET));
}

/* The thread stops for this like any other, and its system call goes on. */
static void unblock_signals(struct borrowing *borrowing)
{
    int status;
    ptrace(PTRACE_INTERRUPT, borrowing->id, 0, 0);
    if (threads_await(borrowing->threads, borrowing->id, DEADLOCK_SECONDS, &status)) {
        ptrace(PTRACE_SETSIGMASK, borrowing->id, sizeof(uint64_t), &borrowing->signal_mask);
        ptrace(PTRACE_SYSCALL, borrowing->id, 0, 0);
    }
}

static bool await_stop(struct borrowing *borrowing, int *status, struct error *error)
{
    struct threads *threads = borrowing->threads;
    if (threads_await(threads, borrowing->id, SPIN_SECONDS, status))
        return true;
    if (!threads_run(threads, error))
        return false;
    if (threads_await(threads, borrowing->id, DEADLOCK_SECONDS, status))
        return true;
    unblock_signals(borrowing);
    return threads_await(threads, borrowing->id, GIVE_UP_SECONDS, status) ||
           fail_with_hint(error, "It goes back to its work by itself once the call returns.",
                          "%s: thread %d has waited for over %g s in the call that it was given",
                          threads->host->name, borrowing->id, GIVE_UP_SECONDS);
}

/* Runs to the end of the system call at stub_ready or stub_done. */
static bool run(struct borrowing *borrowing, struct user_regs_struct *registers,
                struct error *error)
{
    struct threads *threads = borrowing->threads;
    borrowing->is_lost = true;
    for (int signal = 0, status;;) {
        if (ptrace(PTRACE_SYSCALL, borrowing->id, 0, signal) != 0)
            return host_is_gone(threads->host, error);
        if (!await_stop(borrowing, &status, error))
            return false;
        if (!WIFSTOPPED(status) || status >> 16 == PTRACE_EVENT_EXIT) {
            ptrace(PTRACE_DETACH, borrowing->id, 0, 0);
            return host_is_gone(threads->host, error);
        }
        signal = status >> 16 == 0 && WSTOPSIG(status) != SYSCALL_STOP ? WSTOPSIG(status) : 0;
        if (WSTOPSIG(status) != SYSCALL_STOP || ptrace(PTRACE_GETREGS, borrowing->id, 0, registers))
            continue;
        bool is_entering = (long)registers->rax == -ENOSYS;
        if (is_entering && !threads->is_job_stopped && waits_for_another(registers))
            threads_release(threads);
        if (!is_entering && threads->is_job_stopped &&
            (registers->orig_rax == SYS_clone || registers->orig_rax == SYS_clone3))
            threads_run_helpers(threads);
        if (!is_entering && (registers->rip == address_of(borrowing, stub_ready) ||
                             registers->rip == address_of(borrowing, stub_done))) {
            borrowing->is_lost = false;
            return true;
        }
    }
}

/* Only a stop on the way to the signal handlers lets the kernel restart a system call, or fail it
 * for a signal that has come meanwhile. */
static void restore(struct borrowing *borrowing)
{
    struct threads *threads = borrowing->threads;
    int status;
    ptrace(PTRACE_INTERRUPT, borrowing->id, 0, 0);
    ptrace(PTRACE_CONT, borrowing->id, 0, 0);
    if (!threads_await(threads, borrowing->id, GIVE_UP_SECONDS, &status) ||
        status >> 16 != PTRACE_EVENT_STOP)
        return;
    struct held_thread *thread = threads_find(threads, borrowing->id);
    if (thread && ptrace(PTRACE_SETREGS, thread->id, 0, &thread->registers) == 0) {
        host_write(threads->host, borrowing->stub, borrowing->displaced, whole_size());
        thread->is_borrowed = false;
    }
}

static bool has_xsave(void)
{
    unsigned a, b, features = 0, d;
    __get_cpuid(1, &a, &b, &features, &d);
    return features & bit_OSXSAVE;
}

bool borrow(struct borrowing *borrowing, struct threads *threads, pid_t id, uint64_t kept_stack,
            struct error *error)
{
    const struct host *host = threads->host;
    *borrowing = (struct borrowing){.threads = threads};
    struct held_thread *thread = threads_find(threads, id);
    if (!has_xsave())
        return fail(error, "this processor has no XSAVE, which attaching needs");
    if (!thread || ptrace(PTRACE_GETSIGMASK, id, sizeof(uint64_t), &borrowing->signal_mask) != 0)
        return host_is_gone(host, error);
    if (!find_place(borrowing, error))
        return false;
    struct stub_data data = {
        .registers = wound_back(thread->registers, threads->avoids_restart_call),
        .signal_mask = borrowing->signal_mask,
        .blocked_signals = all_but_faults(),
        .errno_location = function_address(host->libc, "__errno_location"),
        .dlerror_offset = (int64_t)(host->libc->dlerror_offset - host->libc->errno_offset),
        .thread = id,
        .kept_stack = kept_stack,
    };
    if (!host->libc->dlerror_offset || !host->libc->errno_offset)
        return fail(error, "%s has a C library that heapprof does not know", host->name);
    if (!host_write(host, borrowing->stub + code_size(), &data, sizeof data) ||
        !host_write(host, borrowing->stub, stub_start, code_size()))
        return fail(error, "%s: the kernel does not let its code be written to", host->name);

    /* Until this the thread is untouched, and from this on it needs no help. Its signals are
     * blocked at once, so that one which should end its system call is kept for that. */
    struct user_regs_struct registers = thread->registers;
    registers.rip = borrowing->stub;
    registers.orig_rax = -1;
    if (ptrace(PTRACE_SETREGS, id, 0, &registers) != 0)
        return host_is_gone(host, error);
    ptrace(PTRACE_SETSIGMASK, id, sizeof(uint64_t), &data.blocked_signals);
    thread->is_borrowed = true;
    borrowing->id = id;
    if (!run(borrowing, &registers, error))
        return false;
    borrowing->scratch = registers.rbx;
    if (registers.rip == address_of(borrowing, stub_ready))
        return true;
    restore(borrowing);
    borrowing->id = 0;
    return fail_with_hint(error, ADDRESS_SPACE_HINT,
                          "%s has no address space left for a call's stack", host->name);
}

bool borrowed_stack_keep(const struct borrowing *borrowing, bool is_kept)
{
    uint64_t stack = is_kept ? borrowing->scratch : 0;
    return host_write(borrowing->threads->host,
                      address_of(borrowing, stub_data) + offsetof(struct stub_data, kept_stack),
                      &stack, sizeof stack);
}

static bool call(struct borrowing *borrowing, uint64_t function, long number,
                 const uint64_t arguments[6], uint64_t *result, struct error *error)
{
    struct user_regs_struct registers;
    if (borrowing->is_lost || ptrace(PTRACE_GETREGS, borrowing->id, 0, &registers) != 0)
        return host_is_gone(borrowing->threads->host, error);
    registers.r15 = function;
    registers.r14 = number;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.r10 = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
    ptrace(PTRACE_SETREGS, borrowing->id, 0, &registers);
    if (!run(borrowing, &registers, error))
        return false;
    *result = registers.r14;
    return true;
}

bool borrowed_call(struct borrowing *borrowing, uint64_t function, const uint64_t arguments[6],
                   uint64_t *result, struct error *error)
{
    return call(borrowing, function, 0, arguments, result, error);
}

bool borrowed_system_call(struct borrowing *borrowing, long number, const uint64_t arguments[6],
                          long *result, struct error *error)
{
    return call(borrowing, address_of(borrowing, stub_system_call), number, arguments,
                (uint64_t *)result, error);
}

uint64_t borrowed_text(const struct borrowing *borrowing, const char *text)
{
    host_write(borrowing->threads->host, borrowing->scratch, text,
               strnlen(text, STUB_TEXT_ROOM - 1) + 1);
    return borrowing->scratch;
}

void give_back(struct borrowing *borrowing)
{
    struct user_regs_struct registers;
    if (borrowing->id && !borrowing->is_lost && run(borrowing, &registers, &(struct error){0}))
        restore(borrowing);
    borrowing->id = 0;
}
