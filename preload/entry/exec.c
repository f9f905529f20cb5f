/* The exec family. A recording ends here, and goes on if the call fails. Each form has a wrapper,
 * since libc's own do not call one another by name. */
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/record/recorder.h"
#include "preload/record/tally.h"
#include "preload/track/profiler.h"

#include <alloca.h>
#include <stdarg.h>

/* A program under another root will find neither the folder nor the tally, so it is counted here.
 * The child of a vfork may do that too. */
static void count_unreachable(int processes)
{
    if (profiler_has_started() && !is_stopped() && !lineage_sees_first_recording() &&
        lineage_root_has_changed())
        tally_leave_out(LEFT_OUT_UNREACHABLE, processes, 0);
}

static const struct next *before_exec(void)
{
    struct visit visit;
    count_unreachable(1);
    if (profiler_has_started() && profiler_enter_unless_vforked(&visit)) {
        recorder_end(ENDING_REPLACED, 0);
        profiler_leave(&visit);
    }
    return resolved_next();
}

static int after_failure(int result)
{
    struct visit visit;
    count_unreachable(-1);
    if (profiler_has_started() && profiler_enter_unless_vforked(&visit)) {
        recorder_resume();
        profiler_leave(&visit);
    }
    return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    return after_failure(before_exec()->execve(path, arguments, variables));
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return after_failure(before_exec()->execv(path, arguments));
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return after_failure(before_exec()->execvp(name, arguments));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const variables[])
{
    return after_failure(before_exec()->execvpe(name, arguments, variables));
}

EXPORT int fexecve(int file, char *const arguments[], char *const variables[])
{
    return after_failure(before_exec()->fexecve(file, arguments, variables));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const variables[],
                    int flags)
{
    return after_failure(before_exec()->execveat(folder, path, arguments, variables, flags));
}

enum list_form { BY_PATH, BY_SEARCH, WITH_VARIABLES };

static int exec_list(enum list_form form, const char *name, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *argument = first; argument; count++)
        argument = va_arg(counted, const char *);
    va_end(counted);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    const struct next *real = before_exec();
    return after_failure(form == BY_PATH ? real->execv(name, arguments)
                         : form == BY_SEARCH
                             ? real->execvp(name, arguments)
                             : real->execve(name, arguments, va_arg(rest, char **)));
}

#define EXEC_LIST(function, form)                                 \
    EXPORT int function(const char *name, const char *first, ...) \
    {                                                             \
        va_list rest;                                             \
        va_start(rest, first);                                    \
        int result = exec_list(form, name, first, rest);          \
        va_end(rest);                                             \
        return result;                                            \
    }

EXEC_LIST(execl, BY_PATH)
EXEC_LIST(execlp, BY_SEARCH)
EXEC_LIST(execle, WITH_VARIABLES)
