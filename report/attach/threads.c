#include "report/attach/threads.h"

#include "report/base/terminal.h"
#include "report/input/proc.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* A thread stops as soon as it gets a processor, unless it is in an uninterruptible wait. */
static const double STOP_SECONDS = 2;

struct held_thread *threads_find(struct threads *threads, pid_t id)
{
    array_each(thread, &threads->held) {
        if (thread->id == id)
            return thread;
    }
    return NULL;
}

static void drop(struct threads *threads, struct held_thread *thread)
{
    *thread = threads->held.items[--threads->held.count];
}

static void note_stop(struct threads *threads, struct held_thread *thread, int status)
{
    threads->is_job_stopped = WSTOPSIG(status) != SIGTRAP;
    thread->is_stopped = true;
    ptrace(PTRACE_GETREGS, thread->id, 0, &thread->registers);
    mend_after_stop(threads->host, &threads->waits, thread->id, &thread->registers);
}

static void serve(struct threads *threads, struct held_thread *thread, int status)
{
    int event = status >> 16;
    if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
        ptrace(PTRACE_DETACH, thread->id, 0, 0);
        drop(threads, thread);
    } else if (thread->is_helper) {
        ptrace(PTRACE_CONT, thread->id, 0, event ? 0 : WSTOPSIG(status));
    } else if (event == PTRACE_EVENT_STOP) {
        note_stop(threads, thread, status);
    } else {
        /* A signal came first. The thread stops again on its way into the handler. */
        ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
        ptrace(PTRACE_CONT, thread->id, 0, WSTOPSIG(status));
    }
}

/* Returns the id of a thread that has something to report, or 0 if the time runs out. */
static pid_t next_event(double deadline, int *status)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (;;) {
        pid_t id = waitpid(-1, status, __WALL | WNOHANG);
        double left = deadline - monotonic_seconds();
        if (id != 0 || left <= 0)
            return id;
        time_t seconds = (time_t)left;
        sigtimedwait(&child, NULL,
                     &(struct timespec){seconds, (long)((left - (double)seconds) * 1e9)});
    }
}

bool threads_await(struct threads *threads, pid_t id, double seconds, int *status)
{
    double deadline = monotonic_seconds() + seconds;
    for (pid_t other; (other = next_event(deadline, status)) != 0;) {
        if (other < 0)
            *status = 0; /* as if it had exited: there is none left */
        if (other < 0 || other == id)
            return true;
        struct held_thread *thread = threads_find(threads, other);
        if (thread)
            serve(threads, thread, *status);
    }
    return false;
}

static bool await_stops(struct threads *threads, struct error *error)
{
    double deadline = monotonic_seconds() + STOP_SECONDS;
    for (;;) {
        const struct held_thread *running = NULL;
        array_each(thread, &threads->held)
            running = thread->is_stopped ? running : thread;
        if (!running)
            return true;
        int status;
        pid_t id = next_event(deadline, &status);
        if (id == 0)
            return fail_with_hint(error, "It may be waiting for a disk, or be frozen. Try again.",
                                  "%s: thread %d did not stop within %g s", threads->host->name,
                                  running->id, STOP_SECONDS);
        struct held_thread *thread = threads_find(threads, id);
        if (!thread)
            return host_is_gone(threads->host, error);
        serve(threads, thread, status);
    }
}

static bool seize(pid_t id)
{
    return ptrace(PTRACE_SEIZE, id, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT) == 0;
}

/* One of a stopped job reports as it is seized. Asked again, it would stop when it should run. */
static void ask_to_stop(struct held_thread *thread)
{
    siginfo_t report = {0};
    thread->is_helper = false;
    if (thread->is_stopped)
        return;
    waitid(P_PID, thread->id, &report, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
    if (!report.si_pid)
        ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
}

/* It is no error if the thread has ended. */
static bool interrupt(struct threads *threads, pid_t id, struct error *error)
{
    const struct held_thread *known = threads_find(threads, id);
    if (!known && !seize(id)) {
        int cause = errno;
        return cause == ESRCH || proc_has_ended(id) ||
               explain_refusal(id, threads->host->name, cause, "attach to it", error);
    }
    if (!known)
        array_push(&threads->held, (struct held_thread){.id = id});
    ask_to_stop(threads_find(threads, id));
    return true;
}

struct held_thread *threads_stop_one(struct threads *threads, pid_t id, struct error *error)
{
    return interrupt(threads, id, error) && await_stops(threads, error) ? threads_find(threads, id)
                                                                        : NULL;
}

bool threads_stop_all(struct threads *threads, struct error *error)
{
    /* A thread may start another on its way to the stop. */
    for (bool has_more = true; has_more;) {
        id_list ids = proc_threads(threads->host->pid);
        size_t before = threads->held.count;
        bool ok = true;
        has_more = false;
        array_each(id, &ids) {
            const struct held_thread *known = threads_find(threads, *id);
            has_more |= known ? !known->is_stopped : false;
            ok = ok && interrupt(threads, *id, error);
        }
        has_more |= threads->held.count > before;
        /* One that ended before it was caught may have started another too. */
        size_t listed = ids.count;
        array_free(&ids);
        if (!ok || !await_stops(threads, error))
            return false;
        has_more |= proc_status_number(threads->host->pid, "Threads") != (long)listed && listed > 0;
    }
    return threads->held.count > 0 || host_is_gone(threads->host, error);
}

void threads_release(struct threads *threads)
{
    array_each(thread, &threads->held)
        ask_to_stop(thread);
    /* Those that are stopped go first, and do not wait for one that is slow to. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = threads->held.count; i-- > 0;) {
            struct held_thread *thread = &threads->held.items[i];
            if (thread->is_borrowed || !thread->is_stopped)
                continue;
            mend_before_running(threads->host, threads->avoids_restart_call, thread->id,
                                &thread->registers);
            ptrace(PTRACE_DETACH, thread->id, 0, 0);
            drop(threads, thread);
        }
        if (round == 0)
            await_stops(threads, &(struct error){0});
    }
}

bool threads_run(struct threads *threads, struct error *error)
{
    if (!threads->is_job_stopped) {
        threads_release(threads);
        return true;
    }
    if (!threads_stop_all(threads, error))
        return false;
    array_each(thread, &threads->held) {
        if (thread->is_borrowed)
            continue;
        mend_before_running(threads->host, threads->avoids_restart_call, thread->id,
                            &thread->registers);
        ptrace(PTRACE_CONT, thread->id, 0, 0);
        thread->is_stopped = false;
    }
    return true;
}

void threads_run_helpers(struct threads *threads)
{
    id_list ids = proc_threads(threads->host->pid);
    array_each(id, &ids) {
        if (!threads_find(threads, *id) && seize(*id))
            array_push(&threads->held, (struct held_thread){.id = *id, .is_helper = true});
    }
    array_free(&ids);
}
