/* Starts programs with vfork+exec, posix_spawn, system and popen while threads allocate. Exit
 * codes and output must be exact, and a vfork child's failed exec must not disturb the parent. */
#include "hazard.h"
#include <spawn.h>

static NOINLINE pid_t vfork_exec(const char *path, char **args)
{
    pid_t pid = vfork();
    if (pid == 0) {
        execve(path, args, environ);
        _exit(127);
    }
    return pid;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        churn(16 * MIB);
        return 5;
    }

    static int stop;
    char self[PATH_MAX], output[32];
    char *args[] = {argv[0], "child", NULL};
    self_path(self, "");
    pthread_t t[] = {start(churn_until, &stop), start(churn_until, &stop)};
    for (int i = 0; i < 5; i++) {
        void *kept = filled(4 * MIB, i);
        expect_exit(vfork_exec(self, args), 5);
        expect_exit(vfork_exec("/nonexistent/program", args), 127);

        pid_t pid;
        CHECK(posix_spawn(&pid, self, NULL, NULL, args, environ) == 0);
        expect_exit(pid, 5);

        int status = system("exit 3");
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);

        FILE *from = popen("echo hello", "r");
        CHECK(from && fread(output, 1, sizeof output, from) == 6 &&
              memcmp(output, "hello\n", 6) == 0);
        CHECK(pclose(from) == 0);

        CHECK(holds(kept, 4 * MIB, i));
        free(kept);
        churn(8 * MIB);
    }
    STORE(stop, 1);
    for (int i = 0; i < COUNT(t); i++)
        join(t[i]);
    return ok();
}
