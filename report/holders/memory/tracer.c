/*   command                     tracer
 *   the longest pause     ->    stops the threads
 *                         <-    an errno, a count, the threads
 *   a byte                ->    lets them go
 *                         <-    how long the pause was, if the byte came in time */
#include "report/holders/memory/tracer.h"

#include "report/base/terminal.h"
#include "report/input/proc.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long to wait for a transfer to end, and for a thread that the kernel will not interrupt. */
#define TRANSFER_SECONDS 0.5
#define UNINTERRUPTIBLE_SECONDS 0.1

enum tracee_state { LEFT_ALONE, SEIZED, STOPPED, GONE };

struct tracee {
    struct thread thread;
    enum tracee_state state;
    int signal; /* that it was about to be given */
};

struct tracing {
    long pid;
    ARRAY(struct tracee) tracees;
    struct map known;
    double start, deadline;
};

struct answer {
    int error;
    uint32_t thread_count;
};

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (ssize_t sent; size > 0; size -= sent, bytes = (const char *)bytes + sent) {
        sent = TEMP_FAILURE_RETRY(send(socket, bytes, size, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    for (ssize_t got; size > 0; size -= got, bytes = (char *)bytes + got) {
        got = TEMP_FAILURE_RETRY(recv(socket, bytes, size, 0));
        if (got <= 0)
            return false;
    }
    return true;
}

/* What /proc tells of a sleeping thread without waking it. */
static struct thread peek_at(long id)
{
    struct thread thread = {.id = id};
    uint64_t *a = thread.arguments;
    struct contents call = proc_read(id, "syscall");
    if (sscanf(call.bytes ?: "", "%ld %lx %lx %lx %lx %lx %lx %lx %lx", &thread.system_call, a,
               a + 1, a + 2, a + 3, a + 4, a + 5, &thread.registers[STACK_REGISTER],
               &thread.pc) != 9)
        thread = (struct thread){.id = id, .system_call = NO_SYSTEM_CALL};
    free(call.bytes);
    return thread;
}

/* A stop would make such a call return early, with part of its bytes. */
static bool is_in_transfer(const struct thread *thread)
{
    switch (thread->system_call) {
    case SYS_recvfrom:
        return thread->arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return thread->arguments[2] & MSG_WAITALL;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
        break;
    default:
        return false;
    }
    char name[32];
    struct stat file;
    snprintf(name, sizeof name, "fd/%d", (int)thread->arguments[0]);
    if (stat(proc_path(thread->id, name).text, &file) != 0 || S_ISREG(file.st_mode))
        return false;
    bool is_atomic = thread->system_call == SYS_write &&
                     thread->arguments[2] <= (S_ISFIFO(file.st_mode) ? PIPE_BUF : 1);
    return !is_atomic;
}

/* Returns how many of the threads are new. */
static size_t list_threads(struct tracing *tracing)
{
    id_list ids = proc_threads(tracing->pid);
    size_t known = tracing->tracees.count;
    array_each(id, &ids) {
        bool added;
        map_intern(&tracing->known, id, sizeof *id, &added);
        if (added)
            array_push(&tracing->tracees, (struct tracee){.thread = peek_at(*id)});
    }
    array_free(&ids);
    return tracing->tracees.count - known;
}

static void wait_for_transfers(struct tracing *tracing)
{
    for (double end = monotonic_seconds() + TRANSFER_SECONDS;; usleep(2000)) {
        bool any = false;
        array_each(tracee, &tracing->tracees) {
            if (!is_in_transfer(&tracee->thread))
                continue;
            tracee->thread = peek_at(tracee->thread.id);
            any = true;
        }
        if (!any || monotonic_seconds() > end)
            return;
    }
}

static void take_registers(struct tracee *tracee, bool was_running)
{
    static uint64_t buffer[2048];
    long id = tracee->thread.id;
    for (const unsigned *set = thread_register_sets; *set; set++) {
        struct iovec bytes = {buffer, sizeof buffer};
        if (ptrace(PTRACE_GETREGSET, id, (uintptr_t)*set, &bytes) != 0)
            continue;
        if (*set == NT_PRSTATUS && was_running &&
            bytes.iov_len == sizeof(struct user_regs_struct) &&
            restart_interrupted_call((struct user_regs_struct *)buffer, &tracee->thread))
            ptrace(PTRACE_SETREGSET, id, (uintptr_t)*set, &bytes);
        thread_take_registers(&tracee->thread, *set, buffer, bytes.iov_len);
    }
}

/* With WNOWAIT the kernel keeps a stop's signal, and delivers it even if the tracer is killed. */
static bool has_settled(struct tracee *tracee)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, tracee->thread.id, &stop, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) ==
            0 &&
        stop.si_pid == 0)
        return false;
    tracee->state = stop.si_code == CLD_TRAPPED ? STOPPED : GONE;
    if (tracee->state == STOPPED) {
        bool is_event = stop.si_status >> 8 == PTRACE_EVENT_STOP;
        tracee->signal = is_event ? 0 : stop.si_status;
        take_registers(tracee, !is_event || (stop.si_status & 0xff) == SIGTRAP);
    }
    return true;
}

/* One that stays SEIZED runs no more of the program's code, but its registers are not known. */
static void wait_for_stops(struct tracing *tracing)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (bool waiting = true; waiting && monotonic_seconds() < tracing->deadline;) {
        bool is_late = monotonic_seconds() > tracing->start + UNINTERRUPTIBLE_SECONDS;
        waiting = false;
        array_each(tracee, &tracing->tracees) {
            if (tracee->state != SEIZED || has_settled(tracee))
                continue;
            char state = is_late ? proc_state(tracee->thread.id) : 'R';
            if (state == 'Z')
                tracee->state = GONE;
            waiting |= state != 'D';
        }
        if (waiting)
            sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 1000000});
    }
}

/* Returns an errno, or 0. A thread may start another until it has stopped. */
static int stop_all(struct tracing *tracing, double most_seconds)
{
    size_t first = 0;
    list_threads(tracing);
    wait_for_transfers(tracing);
    tracing->start = monotonic_seconds();
    tracing->deadline = tracing->start + most_seconds;
    int error = 0;
    do {
        for (; first < tracing->tracees.count; first++) {
            struct tracee *tracee = &tracing->tracees.items[first];
            long id = tracee->thread.id;
            if (is_in_transfer(&tracee->thread))
                continue;
            tracee->state = ptrace(PTRACE_SEIZE, id, 0, 0) == 0 ? SEIZED : GONE;
            int cause = errno;
            if (tracee->state == SEIZED)
                ptrace(PTRACE_INTERRUPT, id, 0, 0);
            else if (cause != ESRCH && !proc_has_ended(id))
                error = cause;
        }
        wait_for_stops(tracing);
    } while (!error && list_threads(tracing) > 0 && monotonic_seconds() < tracing->deadline);
    return error;
}

static void release_all(struct tracing *tracing)
{
    array_each(tracee, &tracing->tracees) {
        if (tracee->state == SEIZED)
            has_settled(tracee);
        if (tracee->state == STOPPED)
            ptrace(PTRACE_DETACH, tracee->thread.id, 0, (uintptr_t)tracee->signal);
    }
}

static bool send_threads(int socket, const struct tracing *tracing, int error)
{
    struct answer answer = {.error = error};
    array_each(tracee, &tracing->tracees)
        answer.thread_count += tracee->state != GONE;
    bool sent = send_all(socket, &answer, sizeof answer) && !error;
    array_each(tracee, &tracing->tracees) {
        if (tracee->state != GONE)
            sent = sent && send_all(socket, &tracee->thread, sizeof tracee->thread);
    }
    return sent;
}

static void trace(int socket, long pid)
{
    /* Out of reach of the terminal, and of whatever is sent to the command's group. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();

    double most_seconds;
    if (!receive_all(socket, &most_seconds, sizeof most_seconds))
        return;
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
    struct tracing tracing = {.pid = pid};
    int error = stop_all(&tracing, most_seconds);
    bool in_time = send_threads(socket, &tracing, error);
    int left_ms = (int)((tracing.deadline - monotonic_seconds()) * 1000);
    in_time = in_time && left_ms > 0 && poll(&(struct pollfd){socket, POLLIN, 0}, 1, left_ms) == 1;
    double paused = monotonic_seconds() - tracing.start;
    release_all(&tracing);
    if (in_time && receive_all(socket, &(char){0}, 1))
        send_all(socket, &paused, sizeof paused);
}

bool tracer_start(struct tracer *tracer, long pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        trace(ends[1], pid);
        _exit(0);
    }
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    else
        *tracer = (struct tracer){child, ends[0]};
    return child > 0;
}

bool tracer_pause(struct tracer *tracer, struct target *target, double most_seconds)
{
    struct answer answer = {.error = EPIPE};
    if (!send_all(tracer->socket, &most_seconds, sizeof most_seconds) ||
        !receive_all(tracer->socket, &answer, sizeof answer) || answer.error) {
        errno = answer.error;
        return false;
    }
    array_reserve(&target->threads, answer.thread_count);
    errno = answer.thread_count ? EPIPE : ESRCH;
    if (!receive_all(tracer->socket, target->threads.items,
                     answer.thread_count * sizeof(struct thread)))
        return false;
    target->threads.count = answer.thread_count;
    return answer.thread_count > 0;
}

bool tracer_resume(struct tracer *tracer, double *paused_seconds)
{
    return send_all(tracer->socket, "", 1) &&
           receive_all(tracer->socket, paused_seconds, sizeof *paused_seconds);
}

void tracer_end(struct tracer *tracer)
{
    if (tracer->pid <= 0)
        return;
    close(tracer->socket);
    TEMP_FAILURE_RETRY(waitpid(tracer->pid, NULL, 0));
    *tracer = (struct tracer){0};
}
