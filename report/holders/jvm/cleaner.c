#include "report/holders/jvm/cleaner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A JVM that has been signalled needs a moment to find the file that says why. */
enum { GRACE_SECONDS = 1, MOST_ATTEMPTS = 100 };

static void empty_folder(int parent, const char *name)
{
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(descriptor, entry->d_name, 0);
    closedir(folder);
}

/* The JVM may be adding files. Once their folder is gone it cannot, and what it still has open
 * vanishes as it is closed. */
static void remove_all(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    for (int i = 0; i < MOST_ATTEMPTS; i++) {
        empty_folder(parent, name);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
            return;
    }
}

static void __attribute__((noreturn)) clean(int line, int folder, const char *name)
{
    setsid();
    /* Whoever reads the command's output must not wait for this process. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (descriptor != line && descriptor != folder)
            close(descriptor);
    }
    char byte = 0;
    if (write(line, &byte, 1) != 1 || read(line, &byte, 1) != 1)
        sleep(GRACE_SECONDS);
    remove_all(folder, name);
    _exit(0);
}

bool cleaner_start(struct cleaner *cleaner, int folder, const char *name, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start a process: %s", strerror(errno));
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    *cleaner = (struct cleaner){fork(), ends[0]};
    if (cleaner->pid == 0) {
        close(ends[0]);
        clean(ends[1], folder, name);
    }
    int cause = errno;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(ends[1]);
    /* Until it has its own session, it would be killed along with us. */
    char byte;
    if (cleaner->pid > 0 && read(cleaner->line, &byte, 1) == 1)
        return true;
    close(cleaner->line);
    return fail(error, "cannot start a process: %s", strerror(cause));
}

void cleaner_finish(struct cleaner *cleaner)
{
    send(cleaner->line, "", 1, MSG_NOSIGNAL);
    close(cleaner->line);
    waitpid(cleaner->pid, NULL, 0);
}
