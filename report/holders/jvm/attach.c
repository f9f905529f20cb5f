#include "report/holders/jvm/attach.h"

#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/holders/jvm/cleaner.h"
#include "report/input/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SECONDS_TO_OPEN = 30, RETRY_US = 20000, LONGEST_ANSWER = 1 << 20 };

/* The last number on a line of its status. */
static long last_in_status(long pid, const char *key, long otherwise)
{
    struct contents status = proc_read(pid, "status");
    char *line = status.bytes ? strstr(status.bytes, key) : NULL;
    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        otherwise = strtol(strrchr(line, '\t') ?: "", NULL, 10);
    }
    free(status.bytes);
    return otherwise;
}

/* A JVM in a user namespace does not know root as root. */
static int connect_as_its_user(const struct attachment *jvm, int connection,
                               const struct sockaddr_un *address)
{
    gid_t group = getegid();
    bool has_switched = geteuid() == 0 && setegid(jvm->group) == 0;
    bool is_user = has_switched && seteuid(jvm->user) == 0;
    int status = connect(connection, (const struct sockaddr *)address, sizeof *address),
        cause = errno;
    if ((is_user && seteuid(0) != 0) || (has_switched && setegid(group) != 0))
        return -1;
    errno = cause;
    return status;
}

/* Anyone can make a socket of that name, so it counts only if the JVM is at its other end. */
static int connect_to(const struct attachment *jvm)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.java_pid%ld", jvm->tmp,
             jvm->own_pid);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (connection < 0)
        return -1;
    if (connect_as_its_user(jvm, connection, &address) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
        if (peer.pid == jvm->pid)
            return connection;
        errno = EADDRINUSE;
    }
    int cause = errno;
    close(connection);
    errno = cause;
    return -1;
}

static bool is_listening(const struct attachment *jvm)
{
    int connection = connect_to(jvm);
    if (connection >= 0)
        close(connection);
    return connection >= 0;
}

static bool wait_for_socket(const struct attachment *jvm, struct error *error)
{
    for (double end = monotonic_seconds() + SECONDS_TO_OPEN; !is_listening(jvm); usleep(RETRY_US)) {
        if (proc_has_ended(jvm->pid))
            return fail(error, "process %ld has ended", jvm->pid);
        if (monotonic_seconds() > end)
            return fail_with_hint(error, "It may be busy collecting garbage. Try again.",
                                  "process %ld did not open its attach socket within %d s",
                                  jvm->pid, SECONDS_TO_OPEN);
    }
    return true;
}

static bool ask_for_socket(const struct attachment *jvm, struct error *error)
{
    char name[32];
    snprintf(name, sizeof name, ".attach_pid%ld", jvm->own_pid);
    struct cleaner cleaner;
    if (!cleaner_start(&cleaner, jvm->tmp, name, error))
        return false;
    /* The JVM ignores a file of another user's, and prints its threads instead. */
    unlinkat(jvm->tmp, name, 0);
    int file = openat(jvm->tmp, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool done = file >= 0 && (geteuid() == jvm->user || fchown(file, jvm->user, -1) == 0);
    if (!done)
        error_set(error, "process %ld: cannot make /tmp/%s, to ask for its attach socket: %s",
                  jvm->pid, name, strerror(errno));
    else if (!(done = kill((pid_t)jvm->pid, SIGQUIT) == 0))
        error_set(error, "process %ld: %s", jvm->pid, strerror(errno));
    if (file >= 0)
        close(file);
    done = done && wait_for_socket(jvm, error);
    cleaner_finish(&cleaner);
    return done;
}

/* A JVM that is listening already takes the signal for a request to print its threads. So two
 * commands take turns. */
static bool open_socket(const struct attachment *jvm, const struct symbol_options *symbols,
                        struct error *error)
{
    int turn = open(proc_path(jvm->pid, "").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn >= 0)
        flock(turn, LOCK_EX);
    bool is_open = is_listening(jvm);
    if (!is_open && errno != ENOENT && errno != ECONNREFUSED)
        error_set(error, "process %ld: its attach socket, /tmp/.java_pid%ld: %s", jvm->pid,
                  jvm->own_pid, errno == EADDRINUSE ? "it is another process's" : strerror(errno));
    else if (!is_open)
        is_open = accepts_attaching(jvm, symbols, error) && ask_for_socket(jvm, error);
    if (turn >= 0)
        close(turn);
    return is_open;
}

bool attach_to_jvm(struct attachment *jvm, long pid, const struct symbol_options *symbols,
                   struct error *error)
{
    *jvm = (struct attachment){pid, last_in_status(pid, "\nNSpid:", pid),
                               last_in_status(pid, "\nUid:", -1), last_in_status(pid, "\nGid:", -1),
                               -1};
    if (geteuid() != 0 && (geteuid() != jvm->user || getegid() != jvm->group))
        return fail_with_hint(error, "A JVM answers only its own user and group, and root.",
                              "process %ld runs as another user or group", pid);
    if (proc_state(pid) == 'T' || proc_state(pid) == 't')
        return fail_with_hint(error, "Continue it first. --native reads malloc's heap as it is.",
                              "process %ld is stopped, and a JVM must run to dump its heap", pid);
    jvm->tmp = proc_open_in_root(pid, "/tmp", O_PATH | O_DIRECTORY);
    if (jvm->tmp < 0)
        return fail(error, "process %ld: its /tmp, where a JVM's attach socket is: %s", pid,
                    strerror(errno));
    return open_socket(jvm, symbols, error);
}

void detach_from_jvm(struct attachment *jvm)
{
    if (jvm->tmp >= 0)
        close(jvm->tmp);
}

int send_command(const struct attachment *jvm, const char *command, const char *first,
                 const char *second, struct error *error)
{
    /* The protocol's version, the command and three arguments, each with its zero. */
    const char *words[] = {"1", command, first, second, ""};
    struct iovec parts[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        parts[i] = (struct iovec){(void *)words[i], strlen(words[i]) + 1};
    int connection = connect_to(jvm);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    if (connection >= 0 && sendmsg(connection, &message, MSG_NOSIGNAL) > 0)
        return connection;
    error_set(error, "process %ld: its attach socket: %s", jvm->pid, strerror(errno));
    if (connection >= 0)
        close(connection);
    return -1;
}

char *take_answer(const struct attachment *jvm, int socket, double patience, struct error *error)
{
    if (socket < 0)
        return NULL;
    struct timeval limit = {.tv_sec = (time_t)patience};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    struct contents answer = {0};
    bool was_read = read_descriptor(socket, "", LONGEST_ANSWER, &answer, error);
    close(socket);
    char *text = NULL, *rest = answer.bytes, *status = was_read ? take_line(&rest) : NULL;
    if (!status || !*status)
        error_set(error, "process %ld did not answer. It has ended, or is stuck", jvm->pid);
    else if (strcmp(status, "0") != 0)
        error_set(error, "process %ld refused: %s", jvm->pid, take_line(&rest) ?: status);
    else
        text = xstrdup(rest ?: "");
    free(answer.bytes);
    return text;
}
