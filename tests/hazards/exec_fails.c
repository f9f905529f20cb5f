/* Each form of exec fails with its errno, in the first process and in a young child, and both go on
 * allocating. Then each form succeeds, with its arguments and variables. */
#include "hazard.h"

enum { FORMS = 9 };

static int execute(int form, const char *path)
{
    char *arguments[] = {"sh", "-c", "exit ${WANTED:-7}", NULL}, *variables[] = {"WANTED=8", NULL};
    switch (form) {
    case 0:
        return execv(path, arguments);
    case 1:
        return execvp(path, arguments);
    case 2:
        return execl(path, arguments[0], arguments[1], arguments[2], (char *)NULL);
    case 3:
        return execlp(path, arguments[0], arguments[1], arguments[2], (char *)NULL);
    case 4:
        return execle(path, arguments[0], arguments[1], arguments[2], (char *)NULL, variables);
    case 5:
        return execve(path, arguments, variables);
    case 6:
        return execvpe(path, arguments, variables);
    case 7:
        return execveat(AT_FDCWD, path, arguments, variables, 0);
    default:
        return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, variables);
    }
}

static void fail_and_go_on(void)
{
    for (int form = 0; form < FORMS; form++) {
        CHECK(execute(form, "/etc/passwd") == -1 && errno == EACCES);
        churn(2 * MIB);
    }
}

int main(void)
{
    pid_t pid = fork();
    fail_and_go_on();
    if (pid == 0)
        exit(0);
    expect_exit(pid, 0);
    for (int form = 0; form < FORMS; form++) {
        if ((pid = fork()) == 0)
            _exit(execute(form, "/bin/sh"));
        expect_exit(pid, form < 4 ? 7 : 8);
    }
    return ok();
}
