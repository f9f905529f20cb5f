/* Linux signals a group's newest member first, so the witness has its copy before we have ours. */
#include "report/commands/run/witness.h"

#include "report/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_NAME "signal-witness"

enum { ARGUMENTS_LIMIT = 64 << 20 };

/* Otherwise `pkill heapprof` would reach the two of us, and look like a signal to the group. */
static void take_another_name(void)
{
    prctl(PR_SET_NAME, WITNESS_NAME);
    struct contents arguments;
    if (read_whole_file("/proc/self/cmdline", ARGUMENTS_LIMIT, &arguments, &(struct error){0})) {
        if (strcmp(arguments.bytes, program_invocation_name) == 0) {
            memset(program_invocation_name, 0, arguments.size);
            snprintf(program_invocation_name, arguments.size, WITNESS_NAME);
        }
        free(arguments.bytes);
    }
}

/* Answers each signal's number with its sender, or with -1 if it is not pending. */
static _Noreturn void answer_questions(int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    take_another_name();
    for (int number; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        siginfo_t signal;
        pid_t sender =
            sigtimedwait(&wanted, &signal, &(struct timespec){0}) > 0 ? signal.si_pid : -1;
        send(socket, &sender, sizeof sender, MSG_NOSIGNAL);
    }
    _exit(0);
}

struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){0};
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        return (struct witness){pid, ends[0]};
    close(ends[0]);
    return (struct witness){0};
}

void witness_end(struct witness witness)
{
    if (witness.pid == 0)
        return;
    close(witness.socket);
    kill(witness.pid, SIGKILL);
    waitpid(witness.pid, NULL, 0);
}

bool witness_also_got(struct witness witness, const siginfo_t *signal)
{
    if (witness.pid == 0)
        return false;
    /* It may have been stopped with the group, and only we continued. */
    kill(witness.pid, SIGCONT);
    pid_t sender;
    return send(witness.socket, &signal->si_signo, sizeof signal->si_signo, MSG_NOSIGNAL) > 0 &&
           recv(witness.socket, &sender, sizeof sender, 0) == sizeof sender &&
           sender == signal->si_pid;
}
