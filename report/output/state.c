#include "report/output/state.h"

#include <signal.h>
#include <stdio.h>

#define NAMED(signal) [signal] = #signal

struct formatted signal_name(int number)
{
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGSYS),
    };
    struct formatted name;
    if ((size_t)number < COUNT_OF(names) && names[number])
        snprintf(name.text, sizeof name.text, "%s", names[number]);
    else
        snprintf(name.text, sizeof name.text, "signal %d", number);
    return name;
}

const char *state_key(const struct process *process)
{
    if (process->state == PROCESS_SNAPSHOT)
        return "snapshot";
    switch (process->ending.kind) {
    case ENDING_EXITED:
        return "exited";
    case ENDING_SIGNALED:
        return "killed";
    case ENDING_REPLACED:
        return "replaced";
    case ENDING_STOPPED:
        return "stopped";
    default:
        return process->state == PROCESS_RUNNING ? "running" : "abrupt";
    }
}

char *state_text(const struct process *process)
{
    int code = process->ending.code;
    if (process->state == PROCESS_SNAPSHOT)
        return xstrdup("snapshot");
    switch (process->ending.kind) {
    case ENDING_EXITED:
        return xasprintf("exited with status %d", code);
    case ENDING_SIGNALED:
        return xasprintf("killed by signal %d (%s)", code, signal_name(code).text);
    case ENDING_REPLACED:
        return xstrdup("executed another program");
    case ENDING_STOPPED:
        return xasprintf("recording stopped%s%s", code ? ": " : "", code ? strerror(code) : "");
    default:
        return xstrdup(process->state == PROCESS_RUNNING ? "running" : "ended abruptly");
    }
}
