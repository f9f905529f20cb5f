#include "report/commands/run/lost.h"

#include "format/beacon.h"
#include "report/base/progress.h"
#include "report/commands/run/child.h"
#include "report/holders/native/native.h"
#include "report/input/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUEST_SECONDS = 10 };

/* The program's descendants share the terminal with it, and a background job has none. */
static bool may_show_progress(pid_t peer, pid_t command)
{
    enum { STAT_PARENT = 4, STAT_GROUP = 5, STAT_FOREGROUND_GROUP = 8 };
    return proc_stat_number(peer, STAT_PARENT) == command &&
           proc_stat_number(command, STAT_GROUP) ==
               proc_stat_number(command, STAT_FOREGROUND_GROUP);
}

static bool find_lost(struct lost_samples *lost, struct target *target, pid_t pid, uint64_t thread,
                      struct error *error)
{
    PROGRESS("Looking for lost blocks");
    return target_open_process(target, pid, error) &&
           find_lost_samples(lost, target, thread, error);
}

static void check(int connection, pid_t command)
{
    struct ucred peer;
    uint64_t thread;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = REQUEST_SECONDS},
               sizeof(struct timeval));
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        recv(connection, &thread, sizeof thread, MSG_WAITALL) != sizeof thread)
        return;
    if (!may_show_progress(peer.pid, command))
        progress_disable();
    struct target target = {0};
    struct lost_samples lost = {0};
    struct error error = {0};
    struct lost_verdict verdict = {0};
    if (!find_lost(&lost, &target, peer.pid, thread, &error))
        snprintf(verdict.doubt, sizeof verdict.doubt, "%.100s. %.140s", error.message, error.hint);
    else if (lost.doubt)
        snprintf(verdict.doubt, sizeof verdict.doubt, "%s", lost.doubt);
    verdict.count = lost.addresses.count;
    FILE *out = or_die(fdopen(connection, "w"));
    fwrite(&verdict, sizeof verdict, 1, out);
    array_each(address, &lost.addresses)
        fwrite(address, sizeof *address, 1, out);
    fclose(out);
    target_close(&target);
}

/* It keeps none of the program's pipes open, and Ctrl-C does not reach it: the program may well
 * exit in answer to that. */
static _Noreturn void serve(int listener, pid_t parent)
{
    int kept = fcntl(listener, F_DUPFD, STDERR_FILENO + 1);
    give_up_input_and_output();
    listener = dup2(kept, STDERR_FILENO + 1);
    closefrom(listener + 1);
    setsid();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent) {
        int connection = accept(listener, NULL, NULL);
        if (connection < 0 && errno != EINTR && errno != ECONNABORTED)
            break;
        if (connection >= 0 && fork() == 0) {
            close(listener);
            check(connection, parent);
            _exit(0);
        }
        close(connection);
    }
    _exit(0);
}

bool lost_server_start(pid_t *server, struct error *error)
{
    /* Given no name, the kernel chooses an unused abstract one. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    pid_t parent = getpid();
    bool listens =
        listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0 &&
        listen(listener, SOMAXCONN) == 0 && (*server = fork()) >= 0;
    if (listens && *server == 0)
        serve(listener, parent);
    if (listens)
        setenv(LOST_VARIABLE, address.sun_path + 1, true);
    else
        error_set(error, "--lost: cannot wait for the program's processes: %s", strerror(errno));
    if (listener >= 0)
        close(listener);
    return listens;
}

void lost_server_stop(pid_t server)
{
    if (server <= 0)
        return;
    kill(server, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(server, NULL, 0));
}
