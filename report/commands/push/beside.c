#include "report/commands/push/beside.h"

#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/push/pusher.h"
#include "report/commands/run/child.h"
#include "report/commands/run_id.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10, POLL_MICROSECONDS = 10000 };

struct push_beside {
    struct push_settings settings;
    struct pusher *pusher;
    struct run_id run_id;
    const char *folder;
    pid_t child;
};

bool push_beside_prepare(const struct invocation *invocation, struct push_beside **result,
                         struct error *error)
{
    struct push_beside *beside = xcalloc(1, sizeof *beside);
    bool parsed = push_settings_parse(invocation, &beside->settings, error);
    bool wanted = beside->settings.kind;
    if (parsed && wanted)
        beside->pusher = pusher_new(invocation, &beside->settings, error);
    *result = beside->pusher ? beside : NULL;
    if (*result)
        beside->run_id = run_id_assign();
    else
        push_beside_finish(beside);
    return *result || (parsed && !wanted);
}

static bool list_ours(void *context, struct input_files *files)
{
    const struct push_beside *beside = context;
    run_id_list(&beside->run_id, beside->folder, files);
    return true;
}

/* Keeps none of the program's pipes open but stderr. Only SIGHUP, from the parent or at its death,
 * stops it: a service manager sends SIGTERM to all, while the program still has work to record. */
static void detach(pid_t parent)
{
    give_up_input_and_output();
    closefrom(STDERR_FILENO + 1);
    setsid();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    if (getppid() != parent)
        raise(SIGHUP);
}

static _Noreturn void push_until_stopped(struct push_beside *beside)
{
    if (pusher_follow(beside->pusher, list_ours, beside).failed > 0) {
        char *folder = shell_quoted(beside->folder);
        char *hint = xasprintf("To send the rest, with the same options: heapprof push --tag "
                               "run_id=%s %s",
                               beside->run_id.text, folder);
        print_warning("not everything was pushed", hint);
        free(hint);
        free(folder);
    }
    _exit(0);
}

void push_beside_start(struct push_beside *beside, const char *folder)
{
    if (!beside)
        return;
    /* Blocked until the child has its handlers, so that an early end still gets a last round. */
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    pid_t parent = getpid();
    beside->folder = folder;
    beside->child = fork();
    if (beside->child == 0) {
        detach(parent);
        push_until_stopped(beside);
    }
    if (beside->child < 0)
        print_warning("nothing will be pushed: no process could be started for it", NULL);
    sigprocmask(SIG_SETMASK, &usual, NULL);
}

static void stop_child(pid_t child)
{
    kill(child, SIGHUP);
    double deadline = monotonic_seconds() + PATIENCE_SECONDS;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (monotonic_seconds() > deadline) {
            print_warning("not everything was pushed", "heapprof push sends the rest.");
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return;
        }
        usleep(POLL_MICROSECONDS);
    }
}

void push_beside_finish(struct push_beside *beside)
{
    if (!beside)
        return;
    if (beside->child > 0)
        stop_child(beside->child);
    pusher_free(beside->pusher);
    push_settings_free(&beside->settings);
    free(beside);
}
