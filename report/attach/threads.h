/* Stops a process's threads with ptrace, and lets them go on as if nothing had happened. If the
 * caller dies, the kernel lets them go. The caller has SIGCHLD blocked, and no children. */
#ifndef ATTACH_THREADS_H
#define ATTACH_THREADS_H

#include "report/attach/interrupted.h"

struct held_thread {
    pid_t id;
    bool is_stopped;
    bool is_borrowed;                  /* only borrow.h resumes it */
    bool is_helper;                    /* the borrowed one started it, and may wait for it */
    struct user_regs_struct registers; /* where the program is, even if it is borrowed */
};

struct threads {
    const struct host *host;
    ARRAY(struct held_thread) held;
    timed_waits waits;
    bool is_job_stopped;      /* by SIGSTOP or Ctrl-Z, and so it stays afterwards */
    bool avoids_restart_call; /* a seccomp filter might kill for restart_syscall */
};

/* Returns NULL if the thread has ended, and also with an error. A pointer to a thread lasts until
 * the next call here. */
struct held_thread *threads_stop_one(struct threads *threads, pid_t id, struct error *error);
bool threads_stop_all(struct threads *threads, struct error *error);

struct held_thread *threads_find(struct threads *threads, pid_t id);

/* Lets go of all but a borrowed one. */
void threads_release(struct threads *threads);

/* Has all but a borrowed one run, even in a job that is stopped. */
bool threads_run(struct threads *threads, struct error *error);

/* A thread that is started in a stopped job is born stopped. Has those run that are not yet held,
 * until the next stop of all or release. */
void threads_run_helpers(struct threads *threads);

/* Waits for the borrowed thread's next stop or its end, and serves the others meanwhile. Returns
 * false if the time runs out. */
bool threads_await(struct threads *threads, pid_t id, double seconds, int *status);

#endif
