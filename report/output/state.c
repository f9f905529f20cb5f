#include "report/output/state.h"

#include <stdio.h>
#include <string.h>

struct formatted signal_name(int number)
{
    const char *abbreviation = sigabbrev_np(number);
    struct formatted name;
    if (abbreviation)
        snprintf(name.text, sizeof name.text, "SIG%s", abbreviation);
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
        return sigabbrev_np(code)
                   ? xasprintf("killed by signal %d (%s)", code, signal_name(code).text)
                   : xasprintf("killed by signal %d", code);
    case ENDING_REPLACED:
        return xstrdup("executed another program");
    case ENDING_STOPPED:
        if (process_fact(process, FACT_DETACHED))
            return xstrdup("detached");
        return xasprintf("recording stopped%s%s", code ? ": " : "", code ? strerror(code) : "");
    default:
        return xstrdup(process->state == PROCESS_RUNNING ? "running" : "ended abruptly");
    }
}
