#include "report/commands/run/child.h"

#include "report/base/memory.h"
#include "report/commands/run/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* What we inherited, and must change in order to wait. */
struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
};

static volatile sig_atomic_t final_status;

static void hold_signals(struct signal_state *before)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before->mask);
    /* If this one is ignored, the kernel throws the program's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before->on_child);
}

static void restore_signals(const struct signal_state *before)
{
    sigaction(SIGCHLD, &before->on_child, NULL);
    sigprocmask(SIG_SETMASK, &before->mask, NULL);
}

static _Noreturn void become_program(char *const *argv, const struct signal_state *before,
                                     pid_t parent, int failure_pipe)
{
    /* SIGKILL is the one signal that we cannot catch and pass on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    restore_signals(before);
    execvp(argv[0], argv);
    int cause = errno;
    _exit(write(failure_pipe, &cause, sizeof cause) > 0 ? 127 : 126);
}

/* Those that we opened ourselves are closed on exec, and those that we inherited cannot be. */
static void close_inherited_descriptors(void)
{
    DIR *entries = opendir("/proc/self/fd");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (number > STDERR_FILENO && !(fcntl(number, F_GETFD) & FD_CLOEXEC))
            close(number);
    }
    closedir(entries);
}

void give_up_input_and_output(void)
{
    int nothing = open("/dev/null", O_RDWR);
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
    }
    if (nothing > STDERR_FILENO)
        close(nothing);
}

static bool fail_to_start(const char *program, int cause, struct error *error)
{
    struct stat file;
    bool searched = !strchr(program, '/'), exists = stat(program, &file) == 0;
    if (cause == ENOENT && searched) {
        error_set(error, "cannot run %s: there is no such program in PATH", program);
        if (exists && S_ISREG(file.st_mode))
            error_hint(error, "To run the one in this folder: heapprof run ./%s", program);
        return false;
    }
    if (cause == ENOENT && exists)
        return fail(error, "cannot run %s: its interpreter or dynamic loader is missing", program);
    if (cause == EACCES && exists && !searched && S_ISDIR(file.st_mode))
        cause = EISDIR;
    error_set(error, "cannot run %s: %s", program, strerror(cause));
    if (cause == EACCES && exists && !searched && !(file.st_mode & S_IXUSR))
        error_hint(error, "Make it executable with chmod +x, or put its interpreter before it.");
    return false;
}

bool child_start(char *const *argv, pid_t *pid, struct error *error)
{
    int failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return fail_to_start(argv[0], errno, error);
    struct signal_state before;
    hold_signals(&before);
    pid_t parent = getpid();
    *pid = fork();
    if (*pid == 0)
        become_program(argv, &before, parent, failure_pipe[1]);

    int cause = *pid < 0 ? errno : 0;
    close(failure_pipe[1]);
    if (*pid > 0 && read(failure_pipe[0], &cause, sizeof cause) > 0)
        waitpid(*pid, NULL, 0);
    close(failure_pipe[0]);
    if (cause != 0) {
        restore_signals(&before);
        return fail_to_start(argv[0], cause, error);
    }
    give_up_input_and_output();
    close_inherited_descriptors();
    return true;
}

static bool is_stop_request(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool is_from_a_process(const siginfo_t *signal)
{
    return signal->si_code <= SI_USER;
}

static bool reached_whole_group(const siginfo_t *signal, struct witness witness)
{
    int number = signal->si_signo;
    /* Asked in every case: a copy that stayed with the witness would mask the next one. */
    bool witnessed =
        number != SIGCONT && !is_stop_request(number) && witness_also_got(witness, signal);
    if (is_from_a_process(signal))
        return witnessed;
    /* The rest come from the kernel. A terminal tells its foreground group of Ctrl-C and the like,
     * but only the session's leader that it hung up. */
    if (number == SIGHUP || number == SIGCONT)
        return getsid(0) != getpid();
    return number != SIGALRM; /* of a timer that was set before we were executed */
}

static bool should_pass_on(const siginfo_t *signal, pid_t pid, struct witness witness)
{
    bool from_a_process = is_from_a_process(signal);
    if (!from_a_process && signal->si_signo == SIGCHLD)
        return false;
    bool program_has_it = reached_whole_group(signal, witness) && getpgid(pid) == getpgrp();
    return !program_has_it &&
           !(from_a_process && (signal->si_pid == pid || signal->si_pid == getpid()));
}

static void pass_on(const siginfo_t *signal, pid_t pid)
{
    if (signal->si_code == SI_QUEUE)
        sigqueue(pid, signal->si_signo, signal->si_value);
    else
        kill(pid, signal->si_signo);
}

static void set_blocked(int number, int how)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(how, &one, NULL);
}

static void take_default_action(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    set_blocked(number, SIG_UNBLOCK);
    set_blocked(number, SIG_BLOCK);
}

int child_end_likewise(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    /* A core file of ours would take the place of the program's. */
    prctl(PR_SET_DUMPABLE, 0); /* NOLINT(bugprone-signal-handler): a bare system call */
    take_default_action(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status); /* a container's first process cannot kill itself */
}

static void end_early(int number)
{
    (void)number;
    _exit(child_end_likewise(final_status));
}

static void allow_early_end(int wait_status)
{
    static const int requests[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    final_status = wait_status;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        /* Ignoring a signal drops a pending one, which was meant for the program. */
        if (signal(requests[i], SIG_IGN) != SIG_IGN) {
            signal(requests[i], end_early);
            set_blocked(requests[i], SIG_UNBLOCK);
        }
    }
}

int child_wait(pid_t pid)
{
    sigset_t all;
    sigfillset(&all);
    struct witness witness = witness_start();
    /* A container's first process inherits every orphan, which stays a zombie until it is reaped.
     */
    pid_t whom = getpid() == 1 ? -1 : pid;
    bool stopped = false;
    int stop_request = 0;
    for (;;) {
        int status;
        for (pid_t changed;
             (changed = waitpid(whom, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
            if (changed != pid)
                continue;
            if (WIFEXITED(status) || WIFSIGNALED(status)) {
                witness_end(witness);
                allow_early_end(status);
                return status;
            }
            stopped = WIFSTOPPED(status);
        }
        /* After Ctrl-Z the shell waits for us to stop, which we do if the program does. */
        if (stopped && stop_request) {
            take_default_action(stop_request);
            stop_request = 0;
        }
        siginfo_t signal;
        int number = sigwaitinfo(&all, &signal);
        if (is_stop_request(number))
            stop_request = number;
        else if (number == SIGCONT)
            stop_request = 0;
        if (number > 0 && should_pass_on(&signal, pid, witness))
            pass_on(&signal, pid);
    }
}
